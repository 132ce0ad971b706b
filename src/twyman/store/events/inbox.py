"""The SQLite queue that holds each request from its acknowledgement until it is in Parquet."""

import json
import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypedDict

from twyman.store.events.disk import Unavailable, connect, transaction

KEPT_REJECTS = 1000  # for each environment
_KEPT_OF_A_REQUEST = 100

# AUTOINCREMENT never reuses a number, so one number says how far compaction has come.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS requests (number INTEGER PRIMARY KEY AUTOINCREMENT, environment TEXT, batch BLOB);
CREATE TABLE IF NOT EXISTS rejects (
  number INTEGER PRIMARY KEY, environment TEXT, received_at REAL, reason TEXT, event TEXT);
CREATE TABLE IF NOT EXISTS identity (one INTEGER PRIMARY KEY, name TEXT);
CREATE INDEX IF NOT EXISTS rejects_by_environment ON rejects (environment);
"""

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


class Inbox:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "queue.sqlite"
        self._connection = connect(self.path, _SCHEMA)
        self._lock = threading.Lock()
        # Progress is kept under this name, or the requests of a replaced queue would pass for compacted.
        if not self._connection.execute("SELECT name FROM identity").fetchall():
            self._connection.execute("INSERT OR IGNORE INTO identity VALUES (1, hex(randomblob(16)))")
        [(self.name,)] = self._connection.execute("SELECT name FROM identity")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def add(self, requests: Sequence[Request]) -> None:
        # One statement, because after each the thread must wait for the interpreter's lock.
        insert = f"INSERT INTO requests (environment, batch) VALUES {', '.join(['(?, ?)'] * len(requests))}"
        values = [value for request in requests for value in (request.environment, request.batch)]
        with self._lock:
            if not any(request.rejects for request in requests):
                self._connection.execute(insert, values)
                return
            with transaction(self._connection):
                self._connection.execute(insert, values)
                self._keep_rejects(requests)

    def amend(self, requests: Mapping[int, Request]) -> None:
        """By number. One transaction takes events out of their batches and keeps them as rejects."""
        with self._lock, transaction(self._connection):
            update = "UPDATE requests SET batch = ? WHERE number = ?"
            self._connection.executemany(update, [(each.batch, number) for number, each in requests.items()])
            self._keep_rejects([each._replace(rejects=[one]) for each in requests.values() for one in each.rejects])

    def _keep_rejects(self, requests: Sequence[Request]) -> None:
        for environment, received_at, _, rejects in requests:
            if kept := rejects[:_KEPT_OF_A_REQUEST]:
                self._connection.execute(
                    f"INSERT INTO rejects VALUES {', '.join(['(NULL, ?, ?, ?, ?)'] * len(kept))}",
                    [value for reject in kept for value in (environment, received_at, *reject)],
                )
        for environment in {request.environment for request in requests if request.rejects}:
            self._connection.execute(
                "DELETE FROM rejects WHERE environment = :name AND number <= "
                "(SELECT number FROM rejects WHERE environment = :name ORDER BY number DESC LIMIT 1 OFFSET :kept)",
                {"name": environment, "kept": KEPT_REJECTS},
            )

    def last(self) -> int:
        with self._lock:
            return int(self._connection.execute("SELECT coalesce(max(number), 0) FROM requests").fetchone()[0])

    def after(self, number: int, most_bytes: int) -> Iterator[Queued]:
        query = "SELECT number, environment, batch FROM requests WHERE number > ? ORDER BY number"
        with self._lock, closing(self._connection.execute(query, [number])) as rows:
            for row in rows:
                yield row
                if (most_bytes := most_bytes - len(row[2])) <= 0:
                    return

    def trim(self, through: int) -> None:
        with self._lock:
            self._connection.execute("DELETE FROM requests WHERE number <= ?", [through])

    def rejected(self, environment: str) -> list[Reject]:
        query = "SELECT received_at, reason, event FROM rejects WHERE environment = ? ORDER BY number DESC"
        with self._lock:
            rows = self._connection.execute(query, [environment]).fetchall()
        return [Reject(received_at=time, reason=reason, event=event) for time, reason, event in rows]

    def queued_bytes(self) -> int:
        with self._lock:
            return int(self._connection.execute("SELECT total(length(batch)) FROM requests").fetchone()[0])

    def erase_rejects(self, environment: str, units: Collection[str]) -> int:
        """A reject may not parse, so any that mentions an id goes."""
        spellings = {json.dumps(unit, ensure_ascii=plain)[1:-1] for unit in units for plain in (True, False)}
        mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)")
        with self._lock, transaction(self._connection):
            kept = self._connection.execute("SELECT number, event FROM rejects WHERE environment = ?", [environment])
            numbers = [[number] for number, event in kept if mention.search(event)]
            self._connection.executemany("DELETE FROM rejects WHERE number = ?", numbers)
        return len(numbers)

    def expire_rejects(self, before: float) -> int:
        with self._lock:
            return self._connection.execute("DELETE FROM rejects WHERE received_at < ?", [before]).rowcount

    def scrub(self) -> None:
        """Deleted rows linger in free pages and in the write-ahead log until this rewrites both."""
        with self._lock:
            self._connection.execute("VACUUM")
            if self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Unavailable(f"Another program is reading {self.path}. Close it, and try again.")

    def copy_to(self, folder: Path) -> None:
        with self._lock:
            self._connection.execute("VACUUM INTO ?", [str(folder / self.path.name)])
