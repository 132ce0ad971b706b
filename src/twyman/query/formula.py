"""What a metric kind compiles to. Everything after this point is the same for all kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Protocol

from sqlglot import exp

from twyman.query.sql import Expr
from twyman.scorecard import Step
from twyman.spec.metrics import EventMetric

CapRule = Literal["auto", "none"] | float
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Filter:
    """A condition, in terms of the small columns that the one scan of a source attaches to each event."""

    codes: tuple[tuple[str, frozenset[int]], ...] = ()  # each lookup column, with the codes that pass
    flags: tuple[str, ...] = ()  # columns that must be true
    reads_numbers: bool = False

    def __and__(self, other: "Filter") -> "Filter":
        codes = dict(self.codes)
        codes |= {name: passing & codes.get(name, passing) for name, passing in other.codes}
        flags = tuple(sorted({*self.flags, *other.flags}))
        return Filter(tuple(sorted(codes.items())), flags, self.reads_numbers or other.reads_numbers)


@dataclass(frozen=True)
class Selection:
    """The events that count for a metric. Times are microseconds since the unit's first exposure."""

    source: str
    filter: Filter
    delay: int
    window: int | None

    @property
    def horizon(self) -> int:
        """How long before the cut-off a unit must have been exposed, not to be pending."""
        return self.delay + (self.window or 0)


# Takes an event's value, which is NULL for events that do not count, and gives the SQL aggregate.
Tally = Callable[[Expr], Expr]


@dataclass(frozen=True)
class Measure:
    """One number for each unit."""

    selection: Selection | None  # None for a column of a table
    tally: Tally
    value: str | None = None  # a column of the labelled events


@dataclass(frozen=True)
class Term:
    measure: Measure
    weight: float = 1.0
    cap: CapRule = "none"


@dataclass(frozen=True)
class Formula:
    """The mean over units of a weighted sum of measures, or a ratio of two such sums."""

    numerator: tuple[Term, ...]
    denominator: tuple[Term, ...] = ()
    per_unit: bool = False  # divide within each unit, then average
    cap: CapRule = "auto"  # of a ratio; the terms carry the rest
    everyone: bool = True  # a unit without events is a zero; otherwise it has no value and is left out
    is_rate: bool = False

    @property
    def measures(self) -> tuple[Measure, ...]:
        return tuple(dict.fromkeys(term.measure for term in (*self.numerator, *self.denominator)))

    @property
    def horizon(self) -> int:
        return max((each.selection.horizon for each in self.measures if each.selection), default=0)


@dataclass(frozen=True)
class QuantileOf:
    selection: Selection
    value: str
    level: float


@dataclass(frozen=True)
class Companion:
    """A metric that another brings into the scorecard."""

    name: str
    kind: str
    formula: Formula
    description: str


@dataclass(frozen=True)
class Family:
    """A formula with what the scorecard needs to explain it."""

    formula: Formula
    description: str
    companions: tuple[Companion, ...] = ()
    parts: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()


class Derivation(Protocol):
    """Events that are worked out from the order of a source's own. See `twyman.query.sequences`."""

    @property
    def reads(self) -> tuple[Selection, ...]:
        """The events that it is made from. They share a source, a delay and a window."""

    def events(self, stage: str, history: range) -> exp.Query:
        """Rows of unit, fate, event_time and any columns of its own. `history` is empty if the source has none."""


class Compiler(Protocol):
    """What a metric kind may ask for."""

    def name(self, metric: EventMetric) -> str: ...

    def selection(self, metric: EventMetric) -> Selection: ...

    def narrowed(self, metric: EventMetric, condition: str, *key: str) -> Selection:
        """The metric's events that also meet the condition under this key."""

    def alongside(self, metric: EventMetric, key: str) -> Selection:
        """The events that meet the condition under this key, in place of `where`."""

    def derived(self, derivation: Derivation) -> Selection:
        """All of its events."""

    def number(self, metric: EventMetric, value: str) -> str:
        """The column of the labelled events that holds this expression, as a finite number or NULL."""

    def anything(self, metric: EventMetric, value: str, key: str = "value") -> str:
        """The same, for a value of any type."""

    def terms(self, name: str) -> tuple[Term, ...]:
        """Another metric, which is additive."""
