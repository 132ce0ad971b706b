"""Long work that a person waits for. One server does it, and any can show it. If that one stops, they ask again."""

import json
import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import Connection, Row

from twyman.errors import InputError
from twyman.render.display import printable
from twyman.service import job_results
from twyman.service.fleet import Fleet
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import BusyError, NotFoundError
from twyman.service.workers import Progress
from twyman.store import jobs as store
from twyman.store.database import OUTAGES

AT_ONCE = 2  # on each server
MOST_UNFINISHED, MOST_UNFINISHED_EACH = 20, 4
MOST_KEPT_EACH = 10
KEPT_FOR = timedelta(hours=2)

_OVER = ("done", "failed")
_ORPHANED = "The server that was doing this has stopped. Start it again."
_RETRY_SECONDS = 2

Identity = str | tuple[object, ...] | None

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    id: str
    title: str
    then: str  # the page that shows its result
    identity: Identity  # with its times as text
    state: Literal["waiting", "running", "done", "failed"]
    progress: str
    error: str
    result: Any

    @property
    def is_over(self) -> bool:
        return self.state in _OVER


class Jobs:
    def __init__(self, platform: Platform, fleet: Fleet) -> None:
        self._database, self._clock, self._fleet = platform.database, platform.clock, fleet
        self._turns = threading.Semaphore(AT_ONCE)

    def start(
        self, owner: Actor, title: str, work: Callable[[Progress], Any], *, then: str = "", identity: Identity = None
    ) -> Job:
        """`work` runs on a thread, and hands what is heavy to the workers: `partial(workers.run, heavy)` is one.

        While the owner has a job of the same `identity` that has not failed, they get that one.
        """
        job_id, named = secrets.token_hex(12), None if identity is None else json.dumps(identity, default=str)
        with self._database.writing() as connection:
            up = self._servers_up(connection)
            kept, surplus = self._own(connection, owner)
            store.drop(connection, surplus)
            for row in kept:
                if named and row.identity == named and (job := _job(connection, row, up)).state != "failed":
                    return job
            unfinished = store.unfinished(connection, up)
            if len(unfinished) >= MOST_UNFINISHED or unfinished.count(owner.name) >= MOST_UNFINISHED_EACH:
                raise BusyError("Much work is waiting already. Try again when some of it has finished.")
            about = {"title": printable(title), "next_page": then, "identity": named, "changed_at": self._clock()}
            whose = {"environment": owner.environment, "owner": owner.name, "server": self._fleet.me.id}
            store.add(connection, id=job_id, **about, **whose)
        threading.Thread(target=self._run, args=(job_id, work), name="job", daemon=True).start()
        return Job(job_id, title, then, identity, "waiting", "", "", None)

    def get(self, owner: Actor, job_id: str) -> Job:
        """Only whoever started a job sees it."""
        with self._database.reading() as connection:
            for row in self._own(connection, owner)[0]:
                if row.id == job_id:
                    return _job(connection, row, self._servers_up(connection))
        raise NotFoundError("This work is no longer kept, or was started by someone else. Start it again.")

    def _run(self, job_id: str, work: Callable[[Progress], Any]) -> None:
        def progress(text: str) -> None:
            self._note(job_id, state="running", progress=printable(text))

        with self._turns:
            try:
                progress("")
                outcome = {"state": "done", "result": job_results.pack(work(progress))}
            except InputError as error:
                outcome = {"state": "failed", "error": str(error).replace("\0", "").encode(errors="replace").decode()}
            except Exception:
                logger.exception("Work in the background failed.")
                outcome = {"state": "failed", "error": "Something went wrong on the server. Its log says more."}
        deadline = time.monotonic() + KEPT_FOR.total_seconds()
        while not self._note(job_id, **outcome) and time.monotonic() < deadline:
            time.sleep(_RETRY_SECONDS)

    def _note(self, job_id: str, **values: object) -> bool:
        with suppress(*OUTAGES):
            with self._database.writing() as connection:
                store.change(connection, job_id, changed_at=self._clock(), **values)
            return True
        return False

    def _servers_up(self, connection: Connection) -> set[str]:
        return {self._fleet.me.id, *(each.id for each in self._fleet.servers(connection) if each.is_up)}

    def _own(self, connection: Connection, owner: Actor) -> tuple[list[Row[Any]], list[str]]:
        """Those that are kept, and the ids of the rest."""
        rows = store.matching(connection, environment=owner.environment, owner=owner.name)
        ended = [row for row in rows if row.state in _OVER]
        expired = [row for row in ended if self._clock() - row.changed_at > KEPT_FOR]
        # Those with an identity are caches, and must not push out what a person asked for.
        asked = [row for row in ended if row.identity is None]
        cached = [row for row in ended if row.identity is not None]
        surplus = [row.id for row in (*expired, *asked[:-MOST_KEPT_EACH], *cached[:-MOST_KEPT_EACH])]
        return [row for row in rows if row.id not in surplus], surplus


def expire(platform: Platform) -> None:
    with platform.database.writing() as connection:
        store.expire(connection, platform.clock() - KEPT_FOR)


def _job(connection: Connection, row: Row[Any], up: set[str]) -> Job:
    identity = row.identity and json.loads(row.identity)
    identity = tuple(identity) if isinstance(identity, list) else identity
    if row.state not in _OVER and row.server not in up:
        return Job(row.id, row.title, row.next_page, identity, "failed", "", _ORPHANED, None)
    packed = store.result(connection, row.id)
    result = packed and job_results.unpack(packed)
    return Job(row.id, row.title, row.next_page, identity, row.state, row.progress, row.error, result)
