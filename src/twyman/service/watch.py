"""Cheap guardrails, within seconds of their events. The counting is done in a process of its own."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from twyman.lifecycle.vitals import Alarm, Vitals
from twyman.service.platform import Platform
from twyman.service.run_spec import HEAD_START
from twyman.service.watching.feed import Feed
from twyman.service.watching.follower import Follower
from twyman.service.watching.plans import Plan, plans
from twyman.store import alarms, environments
from twyman.store.events import EventLog, Unavailable
from twyman.store.events.compaction import Round
from twyman.store.events.worker import Worker

PAUSE = 1.0  # seconds between looks, unless a look takes longer
_LONGEST_PAUSE = 5.0

logger = logging.getLogger(__name__)


@dataclass
class _Environment:
    name: str
    as_of: datetime
    revision: int = 0
    plans: Mapping[str, Plan] = field(default_factory=dict)
    ended: frozenset[tuple[str, int]] = frozenset()  # runs, by key and version
    running: frozenset[str] = frozenset()
    sent: int = 0  # the revision whose plans the process has
    feed: Feed | None = None  # while it has runs to follow
    raised: dict[tuple[str, int], list[Alarm]] = field(default_factory=dict)
    vitals: Mapping[str, Vitals] = field(default_factory=dict)
    is_failing: bool = False


class Watch:
    def __init__(self, platform: Platform, log: EventLog, scratch: Path) -> None:
        self.listeners: list[Callable[[], None]] = []  # told, on the watch's thread, when there is a new alarm
        self.worker: Worker[Follower] | None = None  # from the first run on
        self._platform, self._log = platform, log
        self._opened_at = platform.clock()
        self._environments: dict[str, _Environment] = {}
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)

    def start(self) -> None:
        """Keeps the vitals up to date in the background."""
        self._thread.start()

    def catch_up(self) -> None:
        """Returns once the vitals cover every event so far. A simulated clock calls this in place of `start`."""
        self._look(thorough=True)

    def vitals(self, environment: str) -> Mapping[str, Vitals]:
        """By running experiment. It never waits."""
        return found.vitals if (found := self._environments.get(environment)) else {}

    def close(self) -> None:
        self._stopping.set()
        while not self._turn.acquire(timeout=0.05):
            if self.worker:
                self.worker.process.kill()  # which ends a long look
        if self.worker:
            self.worker.close()
        self._turn.release()

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                self._look(thorough=False)
            except Exception:
                logger.exception("The watch failed, and will try again.")
            pause = min(max(PAUSE, time.monotonic() - began), _LONGEST_PAUSE)

    def _look(self, *, thorough: bool) -> None:
        has_alarm = False
        with self._turn:
            if self._stopping.is_set():
                return
            with self._platform.database.reading() as connection:
                names = environments.revisions(connection)
            for name in names:
                scene = self._environments.setdefault(name, _Environment(name, self._opened_at))
                try:
                    has_alarm |= self._publish(scene, self._follow(scene, thorough))
                    scene.is_failing = False
                except Exception as error:
                    self._fail(scene, error)
        for listener in self.listeners if has_alarm else ():
            listener()

    def _follow(self, scene: _Environment, thorough: bool) -> Mapping[str, Vitals]:
        now = self._platform.clock()
        self._refresh(scene)
        if not scene.plans:
            if scene.feed and self.worker:
                self.worker.call(Follower.forget, scene.name)
            scene.feed, scene.as_of = None, now
            return {}
        if not self.worker:
            self.worker = Worker(Follower, "watches guardrails")
            self._log.subscribe(self._receive)
        feed = scene.feed = scene.feed or Feed(scene.name)
        self._log.drain()
        found = None
        with suppress(Unavailable):  # the process has died
            found = self._advance(self.worker, scene, feed, now, thorough)
        if found is None and not self._stopping.is_set():
            self._rebuild(self.worker, scene, feed)
            found = self._advance(self.worker, scene, feed, now, thorough)
        if found is None:
            raise Unavailable("The watch fell behind the event log, and will read it again.")
        scene.as_of = now
        return found

    def _advance(
        self, worker: Worker[Follower], scene: _Environment, feed: Feed, now: datetime, thorough: bool
    ) -> dict[str, Vitals] | None:
        tables = feed.take()
        self._refresh(scene)  # after the rows, so that every run that they name is known
        if tables is None or feed.position is None:
            return None
        changed = scene.plans if scene.sent != scene.revision else None
        found = worker.call(Follower.advance, scene.name, changed, tables, now, thorough)
        scene.sent = scene.revision
        return found

    def _rebuild(self, worker: Worker[Follower], scene: _Environment, feed: Feed) -> None:
        start = min((each.started_at for each in scene.plans.values()), default=scene.as_of) - HEAD_START
        with self._log.history(scene.name, start) as (paths, position):
            self._refresh(scene)
            worker.call(Follower.rebuild, scene.name, scene.plans, paths, scene.as_of)
        feed.position = position

    def _refresh(self, scene: _Environment) -> None:
        with self._platform.database.reading() as connection:
            if environments.revisions(connection)[scene.name] == scene.revision:
                return
            scene.raised = alarms.by_run(connection, scene.name)
        workspace = self._platform.workspace(scene.name)
        scene.plans, scene.revision = plans(workspace), workspace.revision
        if scene.feed and any((key, plan.version) in scene.ended for key, plan in scene.plans.items()):
            scene.feed.position = None  # a run has come back, and its units were forgotten
        runs = workspace.runs.items()
        scene.ended = frozenset((key, run.served.version) for key, run in runs if key not in scene.plans)
        scene.running = frozenset(key for key, run in runs if run.is_running)

    def _receive(self, done: Round) -> None:
        for scene in list(self._environments.values()):
            if feed := scene.feed:
                feed.put(done)

    def _publish(self, scene: _Environment, found: Mapping[str, Vitals]) -> bool:
        """With the alarms of earlier looks, processes and servers. True if one is new."""
        published, has_alarm = {}, False
        for key in scene.running & found.keys():
            vitals = found[key]
            raised = scene.raised[key, vitals.version]
            known = {(each.variant, each.metric) for each in raised}
            ringing = filter(None, [*vitals.harms, vitals.mismatch])
            if new := [each for each in ringing if (each.variant, each.metric) not in known]:
                with self._platform.database.writing() as connection:
                    alarms.add(connection, scene.name, key, vitals.version, new)
                raised += new
                has_alarm = True
            harms = tuple(each for each in raised if each.metric)
            mismatch = next((each for each in raised if not each.metric), None)
            published[key] = replace(vitals, harms=harms, mismatch=mismatch)
        scene.vitals = published
        return has_alarm

    def _fail(self, scene: _Environment, error: Exception) -> None:
        if not scene.is_failing and not self._stopping.is_set():
            logger.error("The watch failed, and will try again. %s", error, exc_info=not isinstance(error, Unavailable))
        scene.is_failing = True
        if scene.feed:
            scene.feed.position = None
        failed = {}
        for key, plan in scene.plans.items():
            last = scene.vitals.get(key)
            if last is None or last.version != plan.version:
                last = Vitals(plan.version, plan.started_at, unwatched=plan.unwatched)
            failed[key] = replace(last, failure=str(error) or type(error).__name__)
        self._publish(scene, failed)
