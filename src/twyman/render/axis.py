"""The scale that a group of interval plots shares."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

_ROUND_STEPS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_WIDEST_OVER_TYPICAL = 4


class Span(NamedTuple):
    low: float
    point: float
    high: float


@dataclass(frozen=True, slots=True)
class Axis:
    """From `-reach` to `reach`, so that zero is always in the middle."""

    reach: float

    @classmethod
    def around(cls, spans: Iterable[Span | None], *, at_least: float = 0) -> "Axis":
        """A round scale that holds the spans. A wild one runs off the edge rather than flatten the rest."""
        extents = [max(-span.low, span.high) for span in spans if span] or [0]
        reach = max(at_least, min(max(extents), _WIDEST_OVER_TYPICAL * median_high(extents))) or 1
        power = 10.0 ** math.floor(math.log10(reach))
        return cls(power * next((step for step in _ROUND_STEPS if step * power >= reach), 10))

    def place(self, value: float) -> float:
        """From 0 at the left edge to 1 at the right."""
        share = 0.5 + value / (2 * self.reach)
        return 0.0 if share < 0 else 1.0 if share > 1 else share

    def overflow(self, span: Span) -> tuple[bool, bool]:
        """Whether the span runs off the left edge, and off the right."""
        return span.low < -self.reach, span.high > self.reach
