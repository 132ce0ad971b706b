"""Does what is due. Each chore has a thread of its own, so that none can delay another, least of all an abort."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from twyman.lifecycle.cadence import Speed
from twyman.service import alerts, digest, health, launch
from twyman.service.autopilot import Autopilot
from twyman.service.refresher import Refresher

if TYPE_CHECKING:
    from twyman.service.installation import Installation

_PATIENCE_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass
class Chore:
    name: str
    seconds: float  # between passes
    work: Callable[[], object]
    wake: threading.Event = field(default_factory=threading.Event)
    passes: int = 0
    failures: int = 0
    busy_seconds: float = 0
    finished: float = field(default_factory=monotonic)


class Scheduler:
    """All that it must remember is in the database, so after a crash it carries on from there."""

    def __init__(self, installation: "Installation") -> None:
        platform, live, self._watch = installation.platform, installation.live, installation.watch
        self._installation = installation
        self.autopilot = Autopilot(platform, live, self._watch)
        self.refresher = Refresher(platform, live, self.autopilot, installation.reports, installation.workers)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        chores = [
            Chore("guard", 1, self.autopilot.guard),
            Chore("launch", 1, partial(launch.proceed, installation)),
            Chore("daily", 2, partial(self._refresh, "daily")),
            Chore("hourly", 5, partial(self._refresh, "hourly")),
            Chore("steer", 1, self.autopilot.steer),
            Chore("health", 60, partial(health.run, installation)),
            Chore("digest", 60, partial(digest.run, installation)),
            Chore("alerts", 2, partial(alerts.deliver, installation)),
        ]
        self.chores = {each.name: each for each in chores}
        self._watch.listeners.append(self.chores["guard"].wake.set)

    def start(self) -> None:
        self._watch.start()
        for each in self.chores.values():
            self._threads.append(threading.Thread(target=self._repeat, args=[each], name=each.name, daemon=True))
            self._threads[-1].start()

    def tick(self) -> None:
        """Does everything that is due, and then returns. A simulated clock calls this in place of `start`."""
        self._installation.exposures.flush()
        self._watch.catch_up()
        for each in self.chores.values():
            each.work()

    def close(self) -> None:
        self._stopping.set()
        self._installation.workers.close()
        for each in self.chores.values():
            each.wake.set()
        deadline = monotonic() + _PATIENCE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - monotonic(), 0))

    def _refresh(self, speed: Speed) -> None:
        """In the background it rests for as long as it has worked, so the two speeds share one core's worth of time."""
        began = monotonic()
        while not self._stopping.is_set() and (done := self.refresher.refresh_next(speed)):
            if self._threads and not done.is_wanted:
                self._stopping.wait(min(monotonic() - began, 60))
            began = monotonic()

    def _repeat(self, chore: Chore) -> None:
        while not self._stopping.is_set():
            began = monotonic()
            try:
                chore.work()
            except Exception:
                if not self._stopping.is_set():
                    chore.failures += 1
                    logger.exception("The scheduler's chore '%s' failed, and will be tried again.", chore.name)
            chore.finished = monotonic()
            chore.passes += 1
            chore.busy_seconds += chore.finished - began
            chore.wake.wait(chore.seconds)
            chore.wake.clear()
