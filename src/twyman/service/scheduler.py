"""Does what is due. Each chore has a thread of its own, so that none can delay another, least of all an abort."""

import logging
import threading
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import msgspec

from twyman.lifecycle.cadence import Speed
from twyman.lifecycle.vitals import Vitals
from twyman.service import delivery, digest, health, launch
from twyman.service.autopilot import Autopilot
from twyman.service.fleet import BEAT_SECONDS, Deposed
from twyman.service.packing import from_numpy
from twyman.service.refresher import Refresher
from twyman.store.database import OUTAGES, cause

if TYPE_CHECKING:
    from twyman.service.installation import Installation

_PATIENCE_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass
class Chore:
    name: str
    seconds: int  # between passes
    work: Callable[[], object]
    wake: threading.Event = field(default_factory=threading.Event)
    passes: int = 0
    failures: int = 0
    busy_seconds: float = 0
    finished: float = field(default_factory=monotonic)


@dataclass(frozen=True)
class Passes:
    chore: str
    seconds: int
    count: int
    failures: int
    finished: datetime


@dataclass(frozen=True)
class Activity:
    """What the leader has done."""

    chores: tuple[Passes, ...] = ()
    waiting: int = 0  # scorecards, as are the next two
    stored: int = 0
    failed: int = 0
    moves: int = 0
    errors: int = 0


@dataclass(frozen=True)
class _Bulletin:
    activity: Activity
    vitals: Mapping[str, Mapping[str, Vitals]]


class Scheduler:
    """All that it must remember is in the database, so after a crash it, or another server's, carries on from there.

    Its chores run only while this server leads, and all that they write passes the fleet's fence.
    """

    autopilot: Autopilot
    refresher: Refresher

    def __init__(self, installation: "Installation") -> None:
        self._installation = installation = replace(
            installation, platform=installation.fleet.fence(installation.platform)
        )
        self._watch, self._fleet = installation.watch, installation.fleet
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._told = Activity()
        chores = [
            Chore("guard", 1, lambda: self.autopilot.guard()),
            Chore("launch", 1, partial(launch.proceed, installation)),
            Chore("daily", 2, partial(self._refresh, "daily")),
            Chore("hourly", 5, partial(self._refresh, "hourly")),
            Chore("steer", 1, lambda: self.autopilot.steer()),
            Chore("health", 60, partial(health.run, installation)),
            Chore("digest", 60, partial(digest.run, installation)),
            Chore("alerts", 2, partial(delivery.deliver, installation.platform)),
        ]
        self.chores = {each.name: each for each in chores}
        self._begin()
        self._watch.listeners.append(self.chores["guard"].wake.set)

    def start(self) -> None:
        self._fleet.stand(self._tell, self._hear, self._begin)
        self._watch.start()
        for each in self.chores.values():
            self._threads.append(threading.Thread(target=self._repeat, args=[each], name=each.name, daemon=True))
            self._threads[-1].start()

    def tick(self) -> None:
        """Does everything that is due, and then returns. A simulated clock calls this in place of `start`."""
        self._fleet.stand(self._tell, self._hear, self._begin)
        self._installation.exposures.flush()
        self._watch.catch_up()
        for each in self.chores.values() if self._fleet.leads else ():
            each.work()

    def activity(self) -> Activity:
        if self._fleet.follows:
            return self._told
        now, outcomes = self._installation.platform.clock(), dict(self.refresher.outcomes)
        chores = tuple(
            Passes(name, each.seconds, each.passes, each.failures, now - timedelta(seconds=monotonic() - each.finished))
            for name, each in self.chores.items()
        )
        stored, failed = (sum(n for (_, how), n in outcomes.items() if how == each) for each in ("stored", "failed"))
        waiting, moves = sum(self.refresher.waiting.values()), sum(dict(self.autopilot.moves).values())
        return Activity(chores, waiting, stored, failed, moves, self.autopilot.errors)

    def close(self) -> None:
        self._stopping.set()
        self._installation.workers.close()
        for each in self.chores.values():
            each.wake.set()
        deadline = monotonic() + _PATIENCE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - monotonic(), 0))

    def _begin(self) -> None:
        """Each spell in the lead begins as a start does: what was not heard before it is no fault of the data."""
        here = self._installation
        self.autopilot = Autopilot(here.platform, here.live, self._watch)
        self.refresher = Refresher(here.platform, here.live, self.autopilot, here.reports, here.workers)
        for each in self.chores.values():
            each.finished = monotonic()

    def _tell(self) -> bytes:
        vitals = {name: self._watch.vitals(name) for name in self._installation.live.editions}
        told = msgspec.msgpack.encode(_Bulletin(self.activity(), vitals), enc_hook=from_numpy)
        return zlib.compress(told, 1)

    def _hear(self, told: bytes) -> None:
        bulletin = msgspec.msgpack.decode(zlib.decompress(told), type=_Bulletin)
        self._told, self._watch.told = bulletin.activity, bulletin.vitals

    def _refresh(self, speed: Speed) -> None:
        """In the background it rests for as long as it has worked, so the two speeds share one core's worth of time."""
        began = monotonic()
        while not self._stopping.is_set() and (done := self.refresher.refresh_next(speed)):
            if self._threads and not done.is_wanted:
                self._stopping.wait(min(monotonic() - began, 60))
            began = monotonic()

    def _repeat(self, chore: Chore) -> None:
        while not self._stopping.is_set():
            if is_due := self._fleet.leads:
                self._pass(chore)
            chore.wake.wait(chore.seconds if is_due else BEAT_SECONDS)
            chore.wake.clear()

    def _pass(self, chore: Chore) -> None:
        began = monotonic()
        try:
            chore.work()
        except Deposed:
            return
        except Exception as error:
            if not self._stopping.is_set():
                chore.failures += 1
                told = "The scheduler's chore '%s' failed, and will be tried again. %s"
                logger.error(told, chore.name, cause(error), exc_info=not isinstance(error, OUTAGES))
        chore.finished = monotonic()
        chore.passes += 1
        chore.busy_seconds += chore.finished - began
