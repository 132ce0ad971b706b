"""An input of any kind, ready to be judged."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from twyman.analysis.figures import Frame
from twyman.analysis.measured import Measured
from twyman.analysis.probes.lab import Lab
from twyman.analysis.schedule import Schedule
from twyman.analysis.verdict import Case
from twyman.checks.evidence import Evidence
from twyman.scorecard import DECISION_ROLES, Excluded, Lineage, MetricInfo, Period, Result, Scorecard, Segment, Verdict
from twyman.spec.experiment import Questions
from twyman.stats.shrinkage import Prior


class Fit(Protocol):
    """A model of all the arms together."""

    def pooled(self, row: Result) -> Result:
        """With the lift that the model expects."""

    def onto(self, card: Scorecard) -> Scorecard: ...


@dataclass(frozen=True)
class Study:
    name: str
    questions: Questions
    metrics: Sequence[MetricInfo]
    slices: Sequence[Segment | None]
    evidence: Evidence
    measure: Callable[[], Iterable[Measured]]  # at the cut-off; not called when a block withholds the results
    oec_hint: str
    period: Period | None = None
    choices: Sequence[str] = ()
    notes: Sequence[str] = ()
    schedule: Schedule | None = None  # None for one fixed look
    priors: Mapping[str, Prior] = field(default_factory=dict)  # by metric, from history
    lineage: Lineage = field(default_factory=Lineage)
    exclusions: Sequence[Excluded] = ()
    unexcluded: Callable[[], Mapping[str, Verdict]] | None = None  # the verdicts without the exclusions
    targeted: Sequence[str] = ()  # the attributes that the plan targets by
    is_randomised: bool = False  # known to be, since Twyman assigned the units
    lab: Lab | None = None  # None for a summary
    fit: Callable[[Measured, Collection[str]], Fit] | None = None  # it is told which treatments are aborted
    # Each adds a design's section to a scorecard that shows its results.
    extensions: Sequence[Callable[[Scorecard, Measured], Scorecard]] = ()

    @property
    def frame(self) -> Frame:
        return Frame(self.metrics, self.evidence.census.arms[1:], self.slices)

    @property
    def decision_frame(self) -> Frame:
        return Frame([each for each in self.metrics if each.role in DECISION_ROLES], self.frame.treatments, [None])

    @property
    def units(self) -> int:
        return int(self.evidence.census.counts.sum())

    def case(self, variant: str, rows: Iterable[Result]) -> Case:
        """The case for one treatment, before findings and the plan are weighed."""
        totals = {row.metric: row for row in rows if row.variant == variant and row.segment is None}
        return Case(self.questions, (), {each.name: each for each in self.metrics}, totals, self.oec_hint)

    def too_few(self, units: int) -> str | None:
        wanted = self.questions.min_units
        return f"There is no win before {wanted:,} units, and there are {units:,}." if units < wanted else None
