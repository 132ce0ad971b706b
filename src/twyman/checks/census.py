"""What was randomised, counted in every way that the checks of the split need."""

import re
from dataclasses import dataclass

from twyman.query.cells import MISSING, OTHER
from twyman.scorecard import Segment
from twyman.stats.moments import Array
from twyman.wording import listed, percent

_CALENDAR_NAME = re.compile(r"(?:.*[\s_.-])?(?:date|day|weekday|dow|week|month|hour)(?:[\s_-]of[\s_-]\w+)?", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}")


@dataclass(frozen=True)
class Removal:
    """The units that one rule took out before the analysis."""

    rule: str  # in words
    check: str | None  # the check that reports on it
    units: Array  # by [phase, arm]


@dataclass(frozen=True)
class Entries:
    """When units entered, in days from the start, by [phase, arm]."""

    first: Array
    last: Array
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Census:
    arms: tuple[str, ...]
    weights: Array  # planned, by [phase, arm]
    entrants: Array  # by [day of entry, phase, arm]
    several: int  # units seen in more than one variant
    unknown: int  # units seen only in variants that the plan lacks
    unknown_names: tuple[str, ...] = ()
    noun: str = "unit"
    plan_hint: str = "`variants` in the spec"  # where the user states the variants and their weights
    segments: tuple[Segment, ...] = ()
    by_segment: Array | None = None  # by [phase, arm, segment], at first exposure
    by_last_segment: Array | None = None  # the same at the last exposure; None for a table
    entries: Entries | None = None  # None for a table
    removals: tuple[Removal, ...] = ()  # in the order that they were made
    settled: "Census | None" = None  # of a bandit: without the units that may have had another batch's weights

    @property
    def testable(self) -> "Census":
        """The units whose planned weights are known."""
        return self.settled or self

    @property
    def counts(self) -> Array:
        counts: Array = self.entrants.sum(0)
        return counts

    @property
    def before_removals(self) -> list[Array]:
        """The counts that each removal met."""
        return [self.counts + sum(each.units for each in self.removals[n:]) for n in range(len(self.removals))]

    def described(self, counts: Array, expected: Array) -> str:
        """A split beside the planned one. Both run over arms."""
        total = counts.sum()
        return listed(
            f"{arm} has {int(count):,} ({percent(count / total)}, planned {percent(planned / total)})"
            for arm, count, planned in zip(self.arms, counts, expected, strict=True)
        )

    def is_calendar(self, dimension: str) -> bool:
        values = [each.value for each in self.segments if each.name == dimension and each.value not in (OTHER, MISSING)]
        return bool(_CALENDAR_NAME.fullmatch(dimension)) or all(map(_DATE.fullmatch, values))

    @property
    def seen(self) -> int:
        removed = sum(each.units.sum() for each in self.removals)
        return int(self.entrants.sum() + removed) + self.several + self.unknown
