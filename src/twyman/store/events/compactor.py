"""Decides when the archive works, and trims the queue behind it."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Concatenate, ParamSpec, TypeVar

from twyman.store.events.archive import Archive, storage_errors
from twyman.store.events.compaction import Round, day_of
from twyman.store.events.disk import Unavailable
from twyman.store.events.inbox import Queue
from twyman.store.events.worker import Worker

PAUSE = 0.5  # seconds between rounds, unless there is a backlog

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger("twyman.events")


class Compactor:
    """Until it is started, steps run in the caller's process."""

    def __init__(
        self, make: Callable[[], Archive], clock: Callable[[], float], report: Callable[[Round], None]
    ) -> None:
        self.wants_tables = False
        self.queued_bytes = 0
        self.failures = 0
        self._is_merge_reported = False
        self._make, self._clock, self._report = make, clock, report
        self._worker: Worker[Archive] | None = None
        self._turn = threading.RLock()  # of the worker
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, inbox: Queue) -> None:
        self._worker = Worker(self._make, "compacts events")
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, args=[inbox], name="event compactor", daemon=True)
        self._thread.start()

    def stop(self, inbox: Queue) -> None:
        self._stopping.set()
        if self._thread and self._worker:
            self._thread.join()
            try:
                self.drain(inbox)
            except Unavailable as error:
                logger.warning("Events stay in the queue until the next start. %s", error)
            finally:
                with self._turn:
                    self._worker.close()
                    self._worker = None

    def call(self, step: Callable[Concatenate[Archive, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        with self._turn, storage_errors():
            if self._worker:
                return self._worker.call(step, *arguments, **named)
            with closing(self._make()) as archive:
                return step(archive, *arguments, **named)

    def drain(self, inbox: Queue) -> None:
        """Returns once all that is in the queue now is in Parquet."""
        with storage_errors():
            last = inbox.last()
            is_due = bool(last) or inbox.is_shared
            while is_due:
                self._round(inbox)
                is_due = inbox.holds_any(through=last)

    def _round(self, inbox: Queue) -> Round:
        with storage_errors():
            try:
                with self._turn:  # so that rounds are reported in order
                    done = self.call(Archive.compact, self.wants_tables)
                    for each in [*done.earlier, done]:
                        self._report(each)
                inbox.trim(done.compacted)
            finally:
                self.queued_bytes = inbox.queued_bytes()
        for environment, counts in done.counts.items():
            if count := counts["rejected"]:
                logger.error("Events of %s could not be stored, and are among the rejected: %d.", environment, count)
        if done.shelves:
            self._merge(done)
        return done

    def _merge(self, done: Round) -> None:
        """Files that cannot be merged can still be read, so that holds up no report."""
        try:
            self.call(Archive.merge, done.shelves, self._clock())
        except Unavailable:
            raise
        except Exception:
            self.failures += 1
            if not self._is_merge_reported:
                logger.exception("Small files could not be merged, and stay as they are.")
            self._is_merge_reported = True

    def _run(self, inbox: Queue) -> None:
        pause, tidied, failing = 0.0, "", False
        while not self._stopping.wait(pause):
            pause = PAUSE
            try:
                if (inbox.is_shared or self.queued_bytes or inbox.last()) and self._round(inbox).full:
                    pause = 0.001  # lets a waiting caller have the worker
                if tidied != (today := day_of(self._clock())):
                    self.call(Archive.tidy, self._clock())
                    tidied = today
                failing = False
            except Exception as error:
                self.failures += 1
                if not failing:
                    unexpected = not isinstance(error, Unavailable)
                    logger.error("Compaction failed, and will be tried again. %s", error, exc_info=unexpected)
                failing = True
