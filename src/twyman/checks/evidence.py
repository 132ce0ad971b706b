"""The summaries that trust checks read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.special import ndtr

from twyman.checks.census import Census
from twyman.checks.effects import Effects, UnitMoments
from twyman.query.fates import Fate
from twyman.scorecard import Decision, MetricInfo, Period, Progress
from twyman.spec.experiment import Questions
from twyman.spec.metrics import Metric
from twyman.stats import anytime
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.stats.shrinkage import Prior

BLOCKING_SHARE = 0.10

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    """A further summary that a check may ask for. Each kind is a frozen dataclass, answered in `analysis.probes`."""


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
class Triggering:
    """The decision metrics from first exposure. The slices are everyone, those who did not trigger, those who did."""

    moments: Mapping[str, UnitMoments]
    additive: frozenset[str]  # those that give every unit a number, or divide two such totals


@dataclass(frozen=True)
class Evidence:
    census: Census
    ledgers: tuple[Ledger, ...]  # none for a summary, which has no rows to inspect
    matchings: tuple[Matching, ...] = ()
    judged_day: int | None = None  # while a test runs, the day of its verdict, or 0 before one
    progress: Progress | None = None
    outcomes: tuple[Outcome, ...] | None = None  # None where the results are withheld
    questions: Questions = field(default_factory=lambda: Questions.model_validate({}))
    metrics: Sequence[MetricInfo] = ()
    declared: Mapping[str, Metric] = field(default_factory=dict)  # a spec's metrics; none for a table
    period: Period | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict)  # by metric, from history
    effects: Effects | None = None  # None where a block withholds the results, or there are no metrics
    maturity: float | None = None  # the data so far over what a confidence sequence is tuned to; None for one look
    triggering: Triggering | None = None
    # Of a network design: the key metrics over [1, treatment, 1], in the half that was randomised by unit.
    by_unit: Mapping[str, Comparison] | None = None
    answer: Callable[[Request[Any]], Any] = lambda _: None

    @property
    def is_running(self) -> bool:
        """No verdict is due yet, so the checks that run only once must wait."""
        return self.judged_day == 0

    @property
    def is_unfinished(self) -> bool:
        """A sequential test that is not over, whether or not it has a verdict."""
        return self.progress is not None and not self.progress.is_over

    @property
    def is_clustered(self) -> bool:
        """Clusters were randomised, so a test that counts units as independent would raise false alarms."""
        return self.census.noun == "cluster"

    def ask(self, request: Request[Answer]) -> Answer | None:
        """None where the input cannot answer. Work is done only when it is asked for, and only once."""
        answer: Answer | None = self.answer(request)
        return answer

    def p_value(self, z: Array | float) -> Array:
        """Two-sided, and valid however often a sequential experiment is analysed."""
        if self.maturity is None:
            return np.asarray(2 * ndtr(-np.abs(z)))
        return anytime.running_p(z, self.maturity, self.census.counts.sum())
