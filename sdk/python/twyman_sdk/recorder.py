"""Logs each exposure once."""

from collections.abc import Callable
from time import time

from twyman_sdk.assignment import Assignment, Attributes
from twyman_sdk.events import Event, Segments, exposure
from twyman_sdk.outbox import Outbox


class _Marked(Event):
    """An exposure whose mark cannot be worked out from its fields."""

    mark: int


class Recorder:
    """It keeps two generations of hashes, so memory is fixed and whoever keeps coming back is never forgotten.

    A unit that is forgotten is logged again, which is harmless: an analysis reads its first exposure.
    """

    outbox: Outbox

    def __init__(self, size: int, clock: Callable[[], float] = time) -> None:
        self._clock = clock
        self._generation = max(1, size // 2)
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def expose(self, assignment: Assignment, unit: str, attributes: Attributes, segments: Segments) -> None:
        mark = hash((assignment.key, assignment.version, assignment.variant, assignment.warm_up, unit))
        if segments.occasion:
            mark = hash((mark, segments.occasion))
        if mark in self._recent:
            return
        outbox = self.outbox
        event = exposure(assignment, unit, segments.of(attributes), outbox.new_id(), self._clock())
        if segments.occasion:
            event = _Marked(event, time=segments.time)
            event.mark = mark
        with outbox.lock:
            recent = self._recent
            if mark in recent or mark in self._older or outbox.put(event):
                recent.add(mark)
                if len(recent) >= self._generation:
                    self._older, self._recent = recent, set()

    def forget(self, event: Event) -> None:
        """An exposure that was lost is logged at the unit's next visit."""
        if event["type"] == "exposure":
            mark = hash((event["experiment"], event["version"], event["variant"], "warm_up" in event, event["unit"]))
            mark = event.mark if isinstance(event, _Marked) else mark
            self._recent.discard(mark)
            self._older.discard(mark)
