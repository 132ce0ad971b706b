"""Cheap guardrails, within seconds of their events. The counting is done in a process of its own.

Of several servers the leader counts, and the others show what it has found.
"""

import logging
import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from time import monotonic

from twyman.lifecycle.vitals import Alarm, Vitals
from twyman.service.fleet import Deposed, Fleet
from twyman.service.platform import Platform
from twyman.service.run_spec import HEAD_START
from twyman.service.watching.feed import Feed
from twyman.service.watching.follower import Follower
from twyman.service.watching.plans import Plan, plans
from twyman.store import alarms, environments
from twyman.store.database import OUTAGES, cause
from twyman.store.events import EventLog, Unavailable
from twyman.store.events.compaction import Round
from twyman.store.events.worker import Worker

PAUSE = 1.0  # seconds between looks. A longer rest after a long look would only make the next one longer
_STUCK_SECONDS = 120  # for one look, as when a disk hangs

logger = logging.getLogger(__name__)


@dataclass
class _Environment:
    name: str
    as_of: datetime
    revision: int = 0
    plans: Mapping[str, Plan] = field(default_factory=dict)
    sent: int = 0  # the revision whose plans the process has
    feed: Feed | None = None  # while it has runs to follow
    raised: dict[tuple[str, int], list[Alarm]] = field(default_factory=dict)
    vitals: Mapping[str, Vitals] = field(default_factory=dict)
    failed_at: float | None = None  # if its last look failed


class Watch:
    def __init__(self, platform: Platform, log: EventLog, scratch: Path, fleet: Fleet) -> None:
        self.listeners: list[Callable[[], None]] = []  # told, on the watch's thread, when there is a new alarm
        self.worker: Worker[Follower] | None = None  # from the first run on
        self.told: Mapping[str, Mapping[str, Vitals]] = {}  # by the leader. They serve a new one until it has its own
        self._platform, self._log, self._scratch, self._fleet = fleet.fence(platform), log, scratch, fleet
        self._opened_at = platform.clock()
        self._environments: dict[str, _Environment] = {}
        self._stuck_at = math.inf
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        fleet.heed(self.last_failure)

    def start(self) -> None:
        """Keeps the vitals up to date in the background."""
        self._thread.start()

    def catch_up(self) -> None:
        """Returns once the vitals cover every event so far. A simulated clock calls this in place of `start`."""
        self._look(thorough=True)

    def vitals(self, environment: str) -> Mapping[str, Vitals]:
        """By running experiment. It never waits."""
        own = None if self._fleet.follows else self._environments.get(environment)
        return own.vitals if own and own.vitals else self.told.get(environment, {})

    def last_failure(self) -> float | None:
        """By the monotonic clock. None if the latest looks worked, and now if one is stuck. It never waits."""
        if (now := monotonic()) > self._stuck_at:
            return now
        return max(filter(None, [each.failed_at for each in list(self._environments.values())]), default=None)

    def close(self) -> None:
        self._stopping.set()
        while not self._turn.acquire(timeout=0.05):
            if worker := self.worker:
                worker.process.kill()  # which ends a long look
        self._dismiss_worker()
        self._turn.release()

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                self._look(thorough=False)
            except Exception:
                logger.exception("The watch failed, and will try again.")
            pause = PAUSE

    def _look(self, *, thorough: bool) -> None:
        try:
            if self._fleet.leads:
                self._count(thorough)
                self.told = {}
            elif self._fleet.follows:
                self._stand_down()
        except Deposed:
            self._stand_down()
        except OUTAGES as error:
            logger.warning("The watch waits for the database. %s", cause(error))

    def _stand_down(self) -> None:
        """If it leads again, it reads the log afresh."""
        with self._turn:
            self._environments, self._opened_at = {}, self._platform.clock()
            self._dismiss_worker()

    def _dismiss_worker(self) -> None:
        if self.worker:
            self._log.unsubscribe(self._receive)
            self.worker.close()
            self.worker = None

    def _count(self, thorough: bool) -> None:
        has_alarm = False
        with self._turn:
            if self._stopping.is_set():
                return
            with self._platform.database.reading() as connection:
                names = environments.revisions(connection)
            for name in names:
                place = self._environments.setdefault(name, _Environment(name, self._opened_at))
                self._stuck_at = monotonic() + _STUCK_SECONDS
                try:
                    has_alarm |= self._publish(place, self._follow(place, thorough))
                    place.failed_at = None
                except Exception as error:
                    self._fail(place, error)
                finally:
                    self._stuck_at = math.inf
        for listener in self.listeners if has_alarm else ():
            listener()

    def _follow(self, place: _Environment, thorough: bool) -> Mapping[str, Vitals]:
        now = self._platform.clock()
        self._refresh(place)
        if not place.plans:
            if place.feed and self.worker:
                self.worker.call(Follower.forget, place.name)
            place.feed, place.as_of = None, now
            return {}
        if not self.worker:
            self.worker = Worker(Follower, "watches guardrails", self._scratch)  # what the engine spills is private too
            self._log.subscribe(self._receive)
        feed = place.feed = place.feed or Feed(place.name)
        self._log.drain()
        found = None
        with suppress(Unavailable):  # the process has died
            found = self._advance(self.worker, place, feed, now, thorough)
        if found is None and not self._stopping.is_set():
            self._rebuild(self.worker, place, feed)
            found = self._advance(self.worker, place, feed, now, thorough)
        if found is None:
            raise Unavailable("The watch fell behind the event log, and will read it again.")
        place.as_of = now
        return found

    def _advance(
        self, worker: Worker[Follower], place: _Environment, feed: Feed, now: datetime, thorough: bool
    ) -> dict[str, Vitals] | None:
        tables = feed.take()
        self._refresh(place)  # after the rows, so that every run that they name is known
        if tables is None:
            return None
        changed = place.plans if place.sent != place.revision else None
        found = worker.call(Follower.advance, place.name, changed, tables, now, thorough)
        place.sent = place.revision
        return found

    def _rebuild(self, worker: Worker[Follower], place: _Environment, feed: Feed) -> None:
        self._stuck_at = math.inf  # a large log may take any time, and would take as long elsewhere
        start = min((each.started_at for each in place.plans.values()), default=place.as_of) - HEAD_START
        with self._log.history(place.name, start) as (paths, position):
            self._refresh(place)
            worker.call(Follower.rebuild, place.name, place.plans, paths, place.as_of)
        feed.position = position

    def _refresh(self, place: _Environment) -> None:
        with self._platform.database.reading() as connection:
            if environments.revisions(connection)[place.name] == place.revision:
                return
            place.raised = alarms.by_run(connection, place.name)
        workspace = self._platform.workspace(place.name)
        place.plans, place.revision = plans(workspace), workspace.revision

    def _receive(self, done: Round) -> None:
        for place in list(self._environments.values()):
            if feed := place.feed:
                feed.put(done)

    def _publish(self, place: _Environment, found: Mapping[str, Vitals]) -> bool:
        """With the alarms of earlier looks, processes and servers. True if one is new."""
        published, has_alarm = {}, False
        for key, vitals in found.items():
            raised = place.raised[key, vitals.version]
            known = {(each.variant, each.metric) for each in raised}
            ringing = filter(None, [*vitals.harms, vitals.mismatch])
            if new := [each for each in ringing if (each.variant, each.metric) not in known]:
                with self._platform.database.writing() as connection:
                    alarms.add(connection, place.name, key, vitals.version, new)
                raised += new
                has_alarm = True
            harms = tuple(each for each in raised if each.metric)
            mismatch = next((each for each in raised if not each.metric), None)
            published[key] = replace(vitals, harms=harms, mismatch=mismatch)
        place.vitals = published
        return has_alarm

    def _fail(self, place: _Environment, error: Exception) -> None:
        if not place.failed_at and not self._stopping.is_set():
            logger.error("The watch failed, and will try again. %s", error, exc_info=not isinstance(error, Unavailable))
        place.failed_at = monotonic()
        if place.feed:
            place.feed.position = None
        failed = {}
        for key, plan in place.plans.items():
            last = place.vitals.get(key)
            if last is None or last.version != plan.version:
                last = Vitals(plan.version, plan.started_at, unwatched=plan.unwatched)
            failed[key] = replace(last, failure=str(error) or type(error).__name__)
        self._publish(place, failed)
