"""The queue that holds each request from its acknowledgement until it is in Parquet."""

import json
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import NamedTuple, TypedDict

from twyman.store.events.disk import Unavailable
from twyman.store.events.tables import Sqlite, Tables

QUEUE = "queue.sqlite"
KEPT_REJECTS = 1000  # for each environment
_KEPT_OF_A_REQUEST = 100
_COPIED_AT_ONCE = 8 * 2**20

# AUTOINCREMENT never reuses a number, so one number says how far compaction has come.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS requests (number INTEGER PRIMARY KEY AUTOINCREMENT, environment TEXT, batch BLOB);
CREATE TABLE IF NOT EXISTS rejects (
  number INTEGER PRIMARY KEY, environment TEXT, received_at REAL, reason TEXT, event TEXT);
CREATE TABLE IF NOT EXISTS identity (one INTEGER PRIMARY KEY, name TEXT);
CREATE INDEX IF NOT EXISTS rejects_by_environment ON rejects (environment);
"""
_ADD_REQUESTS = "INSERT INTO @requests (environment, batch) VALUES "
_ADD_REJECTS = "INSERT INTO @rejects (environment, received_at, reason, event) VALUES "

Queued = tuple[int, str, bytes]  # a request's number, environment and batch


class Request(NamedTuple):
    environment: str
    received_at: float
    batch: bytes
    rejects: Sequence[tuple[str, str]]


class Reject(TypedDict):
    received_at: float
    reason: str
    event: str  # the start of its text


class Queue(ABC):
    """What is the same in SQLite and in PostgreSQL."""

    is_shared = False  # so other servers compact it too
    _unless_busy = ""  # a clause that skips the rows which another writer has locked

    def __init__(self, tables: Tables, name: str, turn: AbstractContextManager[object]) -> None:
        self.name = name
        self._tables, self._turn = tables, turn

    @abstractmethod
    def done_through(self, position: int) -> int:
        """At this position of the log, the requests that wait are those past this number."""

    @abstractmethod
    def position_after(self, position: int, requests: Sequence[Queued]) -> int: ...

    @abstractmethod
    def after(self, number: int, most_bytes: int) -> list[Queued]: ...

    @abstractmethod
    def trim(self, position: int) -> None:
        """Afterwards it holds no request that was compacted by this position."""

    @abstractmethod
    def scrub(self) -> None:
        """Gives up what is left of deleted rows."""

    def close(self) -> None:
        with self._turn:
            self._tables.close()

    def add(self, requests: Sequence[Request]) -> None:
        # One statement, because after each the thread must wait for the interpreter's lock.
        insert = _ADD_REQUESTS + ", ".join(["(?, ?)"] * len(requests))
        values = [value for request in requests for value in (request.environment, request.batch)]
        with self._turn:
            if not any(request.rejects for request in requests):
                self._tables.execute(insert, values)
                return
            with self._tables.transaction():
                self._tables.execute(insert, values)
                self._keep_rejects(requests)

    def amend(self, requests: Mapping[int, Request]) -> None:
        """By number. One transaction takes events out of their batches and keeps them as rejects."""
        with self._turn, self._tables.transaction():
            update = "UPDATE @requests SET batch = ? WHERE number = ?"
            self._tables.execute_each(update, [(each.batch, number) for number, each in requests.items()])
            self._keep_rejects([each._replace(rejects=[one]) for each in requests.values() for one in each.rejects])

    def _keep_rejects(self, requests: Sequence[Request]) -> None:
        for environment, received_at, _, rejects in requests:
            if kept := rejects[:_KEPT_OF_A_REQUEST]:
                self._tables.execute(
                    _ADD_REJECTS + ", ".join(["(?, ?, ?, ?)"] * len(kept)),
                    [value for reject in kept for value in (environment, received_at, *reject)],
                )
        for environment in {request.environment for request in requests if request.rejects}:
            self._tables.execute(
                "DELETE FROM @rejects WHERE number IN (SELECT number FROM @rejects WHERE environment = ? AND number <= "
                "(SELECT number FROM @rejects WHERE environment = ? ORDER BY number DESC LIMIT 1 OFFSET ?)"
                f"{self._unless_busy})",
                [environment, environment, KEPT_REJECTS],
            )

    def last(self) -> int:
        return self._number("SELECT max(number) FROM @requests")

    def holds_any(self, through: int) -> bool:
        return 0 < self._number("SELECT min(number) FROM @requests") <= through

    def queued_bytes(self) -> int:
        return self._number("SELECT sum(length(batch)) FROM @requests")

    def _number(self, query: str) -> int:
        with self._turn:
            return int(self._tables.execute(query).fetchone()[0] or 0)

    def rejected(self, environment: str) -> list[Reject]:
        query = "SELECT received_at, reason, event FROM @rejects WHERE environment = ? ORDER BY number DESC"
        with self._turn:
            rows = self._tables.execute(query, [environment]).fetchall()
        return [Reject(received_at=time, reason=reason, event=event) for time, reason, event in rows]

    def erase_rejects(self, environment: str, units: Collection[str]) -> int:
        """A reject may not parse, so any that mentions an id goes."""
        spellings = {json.dumps(unit, ensure_ascii=plain)[1:-1] for unit in units for plain in (True, False)}
        mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)")
        with self._turn, self._tables.transaction():
            kept = self._tables.execute("SELECT number, event FROM @rejects WHERE environment = ?", [environment])
            numbers = [[number] for number, event in kept if mention.search(event)]
            self._tables.execute_each("DELETE FROM @rejects WHERE number = ?", numbers)
        return len(numbers)

    def expire_rejects(self, before: float) -> int:
        with self._turn:
            return self._tables.execute("DELETE FROM @rejects WHERE received_at < ?", [before]).rowcount

    def copy_from(self, other: "Queue", after: int = 0) -> None:
        """Its rejects, and its requests past a number."""
        last = other.last()
        rejects = other._tables.execute("SELECT environment, received_at, reason, event FROM @rejects ORDER BY number")
        with self._turn, self._tables.transaction():
            self._tables.execute_each(_ADD_REJECTS + "(?, ?, ?, ?)", rejects)
            while after < last and (requests := other.after(after, _COPIED_AT_ONCE)):
                self._tables.execute_each(_ADD_REQUESTS + "(?, ?)", [request[1:] for request in requests])
                after = requests[-1][0]


class Inbox(Queue):
    """In SQLite. The log's position is the number of the last request that was compacted."""

    def __init__(self, folder: Path, name: str | None = None) -> None:
        """`name` is for a new one."""
        self.path = folder / QUEUE
        tables = Sqlite(self.path, _SCHEMA)
        # Progress is kept under this name, or the requests of a replaced queue would pass for compacted.
        if not tables.execute("SELECT name FROM identity").fetchall():
            tables.execute("INSERT OR IGNORE INTO identity VALUES (1, coalesce(?, hex(randomblob(16))))", [name])
        [(kept,)] = tables.execute("SELECT name FROM identity")
        super().__init__(tables, kept, threading.Lock())

    def done_through(self, position: int) -> int:
        return position

    def position_after(self, position: int, requests: Sequence[Queued]) -> int:
        return requests[-1][0]

    def after(self, number: int, most_bytes: int) -> list[Queued]:
        query = "SELECT number, environment, batch FROM requests WHERE number > ? ORDER BY number"
        with self._turn, closing(self._tables.execute(query, [number])) as rows:
            return list(_up_to(most_bytes, iter(rows)))

    def trim(self, position: int) -> None:
        with self._turn:
            self._tables.execute("DELETE FROM requests WHERE number <= ?", [position])

    def scrub(self) -> None:
        """Deleted rows linger in free pages and in the write-ahead log until this rewrites both."""
        with self._turn:
            self._tables.execute("VACUUM")
            if self._tables.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Unavailable(f"Another program is reading {self.path}. Close it, and try again.")


def _up_to(most_bytes: int, requests: Iterator[Queued]) -> Iterator[Queued]:
    for request in requests:
        yield request
        if (most_bytes := most_bytes - len(request[2])) <= 0:
            return
