"""The bounded queue of events, and the thread that delivers it. Every event ends up either sent or dropped."""

import time
from collections import Counter, deque
from collections.abc import Callable
from itertools import count
from random import SystemRandom
from threading import Condition, RLock, Thread
from uuid import uuid4

from twyman_sdk.complaints import Complaints
from twyman_sdk.events import Event

Deliver = Callable[[list[Event]], int]  # says how many of the first events it took

BATCH_EVENTS = 2_000
BATCH_BYTES = 800_000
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
        self, deliver: Deliver, on_loss: Callable[[Event], None], room: int, interval: float, complain: Complaints
    ) -> None:
        self._deliver, self._on_loss, self._complain = deliver, on_loss, complain
        self._room, self._interval, self._enough = room, interval, max(1, min(BATCH_EVENTS, room // 2))
        self.lock = RLock()  # re-entrant, since a signal handler may track an event
        self._changed = Condition(self.lock)
        self.new_id: Callable[[], str] = map(f"{uuid4().hex[:20]}-".__add__, map(str, count())).__next__
        self._queue: deque[Event] = deque()
        self._sizes: deque[int] = deque()
        self._batch: list[Event] = []  # being delivered. It keeps its ids over retries
        self._unreported: Counter[str | None] = Counter()
        self._bytes = self._accepted = self._refused = self._reported = self._flushing = 0
        self._closed = False
        self.queued = self.sent = self.dropped = 0
        Thread(target=self._run, name="twyman-upload", daemon=True).start()

    def put(self, event: Event, size: int) -> bool:
        """The caller holds `lock`. `size` is in bytes, and may be rough."""
        if self.queued >= self._room or self._bytes > MOST_QUEUED_BYTES or self._closed:
            self.drop(event["unit"])
            self._complain(
                "an event was dropped, since the %s", "client is closed" if self._closed else "queue is full"
            )
            return False
        self._queue.append(event)
        self._sizes.append(size)
        self._bytes += size
        self._accepted += 1
        self.queued += 1
        if self.queued == self._enough:
            self._changed.notify_all()
        return True

    def drop(self, unit: str | None) -> None:
        with self.lock:
            self.dropped += 1
            known = unit in self._unreported or len(self._unreported) < _REPORTED_UNITS
            self._unreported[unit if known else None] += 1

    def flush(self, timeout: float) -> bool:
        """Waits until what is here now has left, reports of drops included. False if some of it did not arrive."""
        with self.lock:
            accepted, dropped, refused = self._accepted, self.dropped, self._refused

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
            self._closed = True
            lost, self.queued = self.queued, 0
            self.dropped += lost
            self._queue.clear()
            self._changed.notify_all()
        if lost:
            self._complain("the client closed with events undelivered: %d dropped", lost)

    def _run(self) -> None:
        backoff = _FIRST_RETRY
        while self._take():
            try:
                self._settle(self._deliver(self._batch), lost=False)
                backoff = _FIRST_RETRY
            except Refused as error:
                self._complain("%d events were refused, and are dropped (%s)", error.count, error)
                self._settle(error.count, lost=True)
            except Exception as error:
                self._complain("events could not be delivered, and will be tried again (%s)", error)
                self._pause(error.pause if isinstance(error, Busy) else 0, backoff * SystemRandom().uniform(0.5, 1))
                backoff = min(2 * backoff, _LONGEST_RETRY)

    def _take(self) -> bool:
        """Waits until there is a batch. False once closed."""
        with self.lock:
            while not (self._batch or self._closed):
                self._changed.wait_for(self._is_urgent, self._interval)
                self._fill()
            return not self._closed

    def _is_urgent(self) -> bool:
        awaited = self._flushing > 0 and bool(self._queue or self._unreported)
        return awaited or self._closed or self.queued >= self._enough

    def _fill(self) -> None:
        self._batch = [
            {"type": "dropped", "id": self.new_id(), "time": time.time(), "unit": unit, "count": lost}
            for unit, lost in self._unreported.items()
        ]
        self._unreported.clear()
        floor = self._bytes - BATCH_BYTES
        for _ in range(min(BATCH_EVENTS, len(self._queue))):
            self._batch.append(self._queue.popleft())
            self._bytes -= self._sizes.popleft()
            if self._bytes < floor:
                break

    def _settle(self, count: int, *, lost: bool) -> None:
        with self.lock:
            if self._closed:
                return
            settled, self._batch = self._batch[:count], self._batch[count:]
            reports = [event["count"] for event in settled if event["type"] == "dropped"]
            self._reported += sum(reports)  # a report that is refused is not made again
            events = settled[len(reports) :]
            self.queued -= len(events)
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
