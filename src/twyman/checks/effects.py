"""The measured metrics, as the checks read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from twyman.scorecard import DECISION_ROLES, MetricInfo, Result, Segment
from twyman.stats import clusters, inference
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array, Moments

STAND_INS = 5


@dataclass(frozen=True)
class UnitMoments:
    """One metric. Arrays run over [1, phase, arm, slice], and a ratio has two outcomes."""

    raw: Moments
    capped: Moments  # with the covariates, all of which are from before exposure
    covariates: tuple[str, ...]  # see `twyman.query.moments.observations`
    nonzero: Array
    touched: Array  # units above a cap
    cap: float | None  # None where there is none, or more than one
    clustered: bool = False  # the moments are those of clusters, and the second outcome is a size or a denominator

    def compared(self) -> Comparison:
        compare = clusters.compare if self.clustered else inference.compare
        return compare(self.raw, self.capped, self.nonzero)


@dataclass(frozen=True)
class Effects:
    """All the data up to the cut-off. The comparison runs over [metric, treatment, slice]."""

    metrics: Sequence[MetricInfo]
    treatments: Sequence[str]
    slices: Sequence[Segment | None]  # the total first
    comparison: Comparison
    moments: Mapping[str, UnitMoments]  # none for a quantile, or from a summary file
    rows: Sequence[Result] = field(repr=False)  # as the scorecard shows them

    @property
    def decisive(self) -> list[MetricInfo]:
        return [each for each in self.metrics if each.role in DECISION_ROLES]

    @property
    def key_metrics(self) -> Sequence[MetricInfo]:
        """Those that decide, or the first few where none does."""
        return self.decisive or self.metrics[:STAND_INS]

    @cached_property
    def places(self) -> dict[str, int]:
        """Each metric's place on the first axis."""
        return {metric.name: place for place, metric in enumerate(self.metrics)}

    def metric(self, name: str) -> MetricInfo:
        return self.metrics[self.places[name]]

    def total(self, metric: str, variant: str) -> Result:
        """In a sequential analysis, a decision metric's estimate is from the look that the verdict rests on."""
        return self._totals[metric, variant]

    @cached_property
    def _totals(self) -> dict[tuple[str, str], Result]:
        return {(row.metric, row.variant): row for row in self.rows if row.segment is None}
