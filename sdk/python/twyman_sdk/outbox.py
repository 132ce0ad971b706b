"""The bounded queue of events, and the thread that delivers it. Every event ends up either sent or dropped."""

from collections import Counter
from collections.abc import Callable
from itertools import count
from random import SystemRandom
from threading import Condition, RLock, Thread
from time import time
from uuid import uuid4

from twyman_sdk.complaints import Complaints
from twyman_sdk.events import Event

Deliver = Callable[[list[Event]], int]  # says how many of the first events it took

BATCH_EVENTS = 2_000
MOST_QUEUED_BYTES = 64 * 2**20
_REPORTED_UNITS = 400  # in one batch; further drops are reported without their unit
_FIRST_RETRY, _LONGEST_RETRY = 0.2, 30.0


class Refused(Exception):
    """The first `count` events will never be taken."""

    def __init__(self, message: str, count: int) -> None:
        super().__init__(message)
        self.count = count


class Busy(Exception):
    """Try again, and not before `pause` seconds."""

    def __init__(self, message: str, pause: float) -> None:
        super().__init__(message)
        self.pause = pause


class Outbox:
    def __init__(
        self,
        deliver: Deliver,
        on_loss: Callable[[Event], None],
        room: int,
        interval: float,
        complain: Complaints,
        clock: Callable[[], float] = time,
    ) -> None:
        self._clock = clock
        self._deliver, self._on_loss, self._complain = deliver, on_loss, complain
        self._room, self._interval, self._enough = room, interval, max(1, min(BATCH_EVENTS, room // 2))
        self.lock = RLock()  # re-entrant, since a signal handler may track an event
        self._changed = Condition(self.lock)
        self.new_id: Callable[[], str] = map(f"{uuid4().hex[:20]}-".__add__, map(hex, count())).__next__
        self._queue: list[Event] = []  # its head is being delivered, and keeps its ids over retries
        self._sizes: dict[int, int] = {}  # by identity, of the events that may be large
        self._unreported: Counter[str | None] = Counter()
        self._reporting: list[int] = []  # the counts in the reports that are being delivered
        self._bytes = self._refused = self._reported = self._flushing = 0
        self._closed = False
        self.sent = self.dropped = 0
        Thread(target=self._run, name="twyman-upload", daemon=True).start()

    @property
    def queued(self) -> int:
        return len(self._queue)

    def put(self, event: Event) -> bool:
        """The caller holds `lock`."""
        if (queued := len(self._queue)) >= self._room:
            self._turn_away(event)
            return False
        self._queue.append(event)
        if queued + 1 == self._enough:
            self._changed.notify_all()
        return True

    def put_sized(self, event: Event, size: int) -> None:
        with self.lock:
            if self._bytes + size > MOST_QUEUED_BYTES:
                self._turn_away(event)
            elif self.put(event):
                self._sizes[id(event)] = size
                self._bytes += size

    def _turn_away(self, event: Event) -> None:
        self.drop(event["unit"])
        self._complain("an event was dropped, since the %s", "client is closed" if self._closed else "queue is full")

    def drop(self, unit: str | None) -> None:
        with self.lock:
            self.dropped += 1
            known = unit in self._unreported or len(self._unreported) < _REPORTED_UNITS
            self._unreported[unit if known else None] += 1

    def flush(self, timeout: float) -> bool:
        """Waits until what is here now has left, reports of drops included. False if some of it did not arrive."""
        with self.lock:
            dropped, refused = self.dropped, self._refused
            accepted = self.sent + refused + self.queued

            def is_done() -> bool:
                return self.sent + self._refused >= accepted and self._reported >= dropped

            self._flushing += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: self._closed or is_done(), timeout)
            finally:
                self._flushing -= 1
            return is_done() and self._refused == refused

    def close(self, timeout: float) -> None:
        self.flush(timeout)
        with self.lock:
            self._closed, self._room, lost = True, 0, self.queued
            self.dropped += lost
            self._queue.clear()
            self._changed.notify_all()
        if lost:
            self._complain("the client closed with events undelivered: %d dropped", lost)

    def _run(self) -> None:
        while batch := self._take():
            backoff = _FIRST_RETRY
            while batch and not self._closed:
                try:
                    taken, lost = self._deliver(batch), False
                except Refused as error:
                    self._complain("%d events were refused, and are dropped (%s)", error.count, error)
                    taken, lost = error.count, True
                except Exception as error:
                    self._complain("events could not be delivered, and will be tried again (%s)", error)
                    self._pause(error.pause if isinstance(error, Busy) else 0, backoff * SystemRandom().random())
                    backoff = min(2 * backoff, _LONGEST_RETRY)
                    continue
                self._settle(batch[:taken], lost=lost)
                del batch[:taken]

    def _take(self) -> list[Event]:
        """Waits until there is a batch: the reports of drops, then the head of the queue. Empty once closed."""
        with self.lock:
            while not self._closed:
                self._changed.wait_for(self._is_urgent, self._interval)
                reports = [
                    {"type": "dropped", "id": self.new_id(), "time": self._clock(), "unit": unit, "count": lost}
                    for unit, lost in self._unreported.items()
                ]
                self._reporting = list(self._unreported.values())
                self._unreported.clear()
                if batch := reports + self._queue[:BATCH_EVENTS]:
                    return batch
            return []

    def _is_urgent(self) -> bool:
        awaited = self._flushing > 0 and bool(self._queue or self._unreported)
        return awaited or self._closed or self.queued >= self._enough

    def _settle(self, taken: list[Event], *, lost: bool) -> None:
        """It reads nothing of what was delivered, since a sink may have changed that."""
        reports, self._reporting = self._reporting[: len(taken)], self._reporting[len(taken) :]
        events = taken[len(reports) :]
        with self.lock:
            if self._closed:
                return
            self._reported += sum(reports)  # a report that is refused is not made again
            del self._queue[: len(events)]
            if self._sizes:
                self._bytes -= sum(self._sizes.pop(id(event), 0) for event in events)
            if lost:
                self._refused += len(events)
                for event in events:
                    self.drop(event["unit"])
                    self._on_loss(event)
            else:
                self.sent += len(events)
            self._changed.notify_all()

    def _pause(self, demanded: float, backoff: float) -> None:
        """A flush cuts our own backoff short, but not a pause that the server asked for."""
        with self.lock:
            self._changed.wait_for(lambda: self._closed, max(demanded, _FIRST_RETRY))
            self._changed.wait_for(lambda: self._closed or self._flushing > 0, backoff)
