"""The summaries that trust checks read."""

from collections.abc import Mapping
from dataclasses import dataclass

from twyman.query.fates import Fate
from twyman.scorecard import Decision, Progress
from twyman.stats.moments import Array

BLOCKING_SHARE = 0.10


@dataclass(frozen=True)
class Census:
    """What was randomised."""

    arms: tuple[str, ...]
    weights: Array  # planned, by [phase, arm]
    entrants: Array  # by [day of entry, phase, arm]
    several: int  # units seen in more than one variant
    unknown: int  # units seen only in variants that the plan lacks
    unknown_names: tuple[str, ...] = ()
    noun: str = "unit"
    plan_hint: str = "`variants` in the spec"  # where the user states the variants and their weights

    @property
    def counts(self) -> Array:
        counts: Array = self.entrants.sum(0)
        return counts

    @property
    def seen(self) -> int:
        return int(self.entrants.sum()) + self.several + self.unknown


@dataclass(frozen=True)
class Ledger:
    """What became of one input's rows."""

    name: str
    fates: Mapping[Fate, int]
    flawed: int = 0  # used rows with a cell that could not be
    flaws: tuple[str, ...] = ()  # those cells, in words
    has_empty_cells: bool = False

    def count(self, *fates: Fate) -> int:
        return sum(self.fates.get(fate, 0) for fate in fates)


@dataclass(frozen=True)
class Matching:
    """How the ids of a source's events during the experiment meet the units'."""

    name: str
    matched: int
    unmatched: int
    near_misses: int = 0  # unmatched events whose id is a unit's, spelt differently
    example: tuple[str, str] | None = None  # an id of the events and one of the units


@dataclass(frozen=True)
class Win:
    metric: str
    p_value: float  # the ordinary one, allowing for the number of OECs and treatments
    is_clear: bool


@dataclass(frozen=True)
class Outcome:
    """How one treatment's decision metrics stand, at the look that its verdict rests on."""

    variant: str
    wins: tuple[Win, ...]
    settled: Decision | None = None  # `ship` or `abort`, once a look has frozen it
    day: float | None = None
    reversed_metrics: tuple[str, ...] = ()  # those that all the data since then no longer bear out


@dataclass(frozen=True)
class Evidence:
    census: Census
    ledgers: tuple[Ledger, ...]  # none for a summary, which has no rows to inspect
    matchings: tuple[Matching, ...] = ()
    judged_day: int | None = None  # while a test runs, the day of its verdict, or 0 before one
    progress: Progress | None = None
    outcomes: tuple[Outcome, ...] | None = None  # None where the results are withheld
