"""What an analysis found, as plain data. The field names are those of the JSON report."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from twyman.sections.bandit import Adaptation
from twyman.sections.classical import Test
from twyman.sections.clusters import Clustering
from twyman.sections.factors import Factorial, Term
from twyman.sections.replay import Pairing, Switching
from twyman.sections.surface import Surface

Role = Literal["oec", "guardrail", "diagnostic", "quality"]
Goal = Literal["increase", "decrease"]
Status = Literal["pass", "warn", "block", "skipped"]
Correction = Literal["holm", "bonferroni"]
Decision = Literal["invalid", "abort", "undecided", "ship", "replicate", "continue", "flat", "inconclusive"]
# What an interval and its p-value are valid for: one look; every official look of a plan; any moment; or
# any moment at the harm alarm's strict level, before the first official look.
Basis = Literal["fixed", "repeated", "sequence", "monitoring"]
Interval = tuple[float, float]

DECISION_ROLES: tuple[Role, ...] = ("oec", "guardrail")


@dataclass(frozen=True, slots=True)
class Verdict:
    verdict: Decision
    reason: str


@dataclass(frozen=True, slots=True)
class Line:
    """One figure for each of a chart's labels, perhaps with its interval. None is a gap."""

    name: str
    values: tuple[float | None, ...]
    intervals: tuple[Interval | None, ...] = ()


@dataclass(frozen=True, slots=True)
class Chart:
    """The figures behind a finding."""

    title: str
    form: Literal["bars", "path", "intervals"]  # sizes from zero; a course over ordered labels; estimates by group
    scale: Literal["count", "number", "share", "lift"]
    labels: tuple[str, ...]
    lines: tuple[Line, ...]
    reference: float | None = None  # what a healthy experiment would show
    marked: tuple[str, ...] = ()  # the labels that the finding is about


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Status
    message: str
    remedy: str | None = None
    metric: str | None = None
    p_value: float | None = None
    count: int | None = None
    variant: str | None = None  # None when it concerns every treatment
    spoils: tuple[str, ...] = ()  # the metrics whose results cannot be trusted, or win
    withholds: tuple[str, ...] = ()  # the segment dimensions whose results are left out
    harmed: tuple["Segment", ...] = ()  # the segments that the treatment hurts
    chart: Chart | None = None

    @property
    def is_raised(self) -> bool:
        return self.status in ("warn", "block")

    def concerns(self, variant: str) -> bool:
        return self.variant in (None, variant)


@dataclass(frozen=True, slots=True)
class Segment:
    name: str
    value: str


@dataclass(frozen=True, slots=True)
class Units:
    control: int
    treatment: int
    pending: int  # in these two arms, left out because their window is still open


@dataclass(frozen=True, slots=True)
class Raw:
    """What anyone gets by hand: no cap and no covariates."""

    control: float | None
    treatment: float | None
    difference: float | None
    se: float | None
    p_value: float | None


@dataclass(frozen=True, slots=True)
class Capped:
    """How many units the cap touched in each arm."""

    control: int
    treatment: int


@dataclass(frozen=True, slots=True)
class Outlook:
    """What the shrinkage prior makes of a lift. It never changes a verdict."""

    interval: Interval  # of the lift to expect after launch
    chance_to_beat_control: float  # in the direction of the metric's goal
    expected_loss: float  # the relative harm to expect from shipping, counting a gain as none
    chance_win_is_false: float | None  # None unless the result is a significant win
    past_experiments: int  # how many shaped the prior; 0 for the default one


@dataclass(frozen=True, slots=True)
class Estimate:
    """The default method: capped, adjusted and corrected for skew."""

    control: float
    treatment: float
    difference: float
    se: float
    interval: Interval
    lift: float | None  # None where the control is not clearly above zero
    lift_interval: Interval | None
    p_value: float
    adjusted_p_value: float  # after the correction for multiplicity
    significant: bool  # after the correction for multiplicity
    cap: float | None
    capped: Capped | None
    variance_reduction: float  # the share of variance that covariates removed
    units_saved: int = 0  # how many more units the same precision would take without the covariates
    lift_se: float | None = None
    expected_lift: float | None = None  # after launch, without the winner's curse
    outlook: Outlook | None = None
    basis: Basis = "fixed"
    day: float | None = None  # in a sequential analysis, the look that these figures are from


@dataclass(frozen=True, slots=True)
class Result:
    """One metric, one treatment against the control, in total or in one segment."""

    metric: str
    role: Role
    variant: str
    segment: Segment | None
    units: Units
    raw: Raw
    estimate: Estimate | None
    unavailable: str | None  # why there is no estimate
    spoiled_by: tuple[str, ...] = ()  # the checks whose findings spoil it


@dataclass(frozen=True, slots=True)
class Step:
    """One step of a funnel. Its rates are metrics of the scorecard too."""

    name: str
    reached: str  # the share of all units that got this far
    continued: str | None  # the same among those that reached the step before; None for the first


@dataclass(frozen=True, slots=True)
class MetricInfo:
    name: str
    kind: str
    role: Role
    goal: Goal
    is_rate: bool = False  # a share of units, best shown as a percentage
    tolerance: float | None = None  # the relative harm that a guardrail may do
    parts: tuple[str, ...] = ()  # a ratio's numerator and denominator, which are metrics of the scorecard too
    description: str | None = None
    steps: tuple[Step, ...] = ()  # of a funnel, whose own figure is the share that reached the last
    noun: str = "unit"  # what was randomised, and so what its results count: a unit, cluster, region or block

    @property
    def sign(self) -> int:
        """1 where higher is better, else -1."""
        return 1 if self.goal == "increase" else -1


@dataclass(frozen=True, slots=True)
class Method:
    alpha: float = 0.05
    sides: Literal[1, 2] = 2
    correction: Correction = "holm"

    @property
    def confidence(self) -> float:
        """The coverage of the intervals. Each end of one is a one-sided test."""
        return 1 - 2 * self.alpha / self.sides


@dataclass(frozen=True, slots=True)
class Period:
    start: datetime
    cutoff: datetime


@dataclass(frozen=True, slots=True)
class Input:
    """Where every row of one input went."""

    name: str
    rows: int
    used: int
    left_out: dict[str, int]  # reason in words -> rows


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a sequential analysis has come."""

    day: float  # days since the start, at the cut-off
    planned_days: float | None  # None when open-ended
    units: int
    planned_units: int | None  # `min_units`, or what detecting `mde` takes if that is more; None without either
    is_over: bool


@dataclass(frozen=True, slots=True)
class Point:
    """One look. Each figure is a z-score, and a positive one is in the direction of the metric's goal."""

    day: float
    units: int
    z: float
    win_at: float | None  # None where there can be no win: for a guardrail, or before the first official look
    harm_at: float  # negative: the nearer of the look's boundary and the harm alarm's
    futile_below: float | None


@dataclass(frozen=True, slots=True)
class Trail:
    """A decision metric's path against its boundaries, up to the look that settled the treatment's verdict."""

    metric: str
    variant: str
    points: tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Lineage:
    """What the owner recorded beforehand, for `twyman history`."""

    prediction: float | None = None  # the lift that the owner expected on the first OEC
    replicates: str | None = None
    holdout_of: str | None = None
    is_aa: bool = False


@dataclass(frozen=True, slots=True)
class Replication:
    """An OEC here beside the same in the experiment that this one replicates. It never changes a verdict."""

    metric: str
    variant: str
    original: str
    original_lift: float
    lift: float
    fisher_p: float  # one-sided, in the direction of the goal
    pooled_lift: float
    pooled_interval: Interval
    caveat: str


@dataclass(frozen=True, slots=True)
class Excluded:
    """What one entry of the spec's `exclude` took out."""

    what: str
    reason: str
    units: dict[str, int]  # by variant
    events: int = 0  # of the units that remain


@dataclass(frozen=True, slots=True)
class Diluted:
    """An effect on the units that reached the change, as it would show among everyone."""

    metric: str
    variant: str
    triggered_share: float  # of units
    difference: float
    interval: Interval
    lift: float | None
    lift_interval: Interval | None


@dataclass(frozen=True, slots=True)
class Scorecard:
    experiment: str
    control: str
    units: dict[str, int]  # by variant, the control first
    verdicts: dict[str, Verdict]  # by treatment
    findings: tuple[Finding, ...]
    metrics: tuple[MetricInfo, ...]  # in the order of display: OECs, guardrails, the rest
    results: tuple[Result, ...]  # empty when blocked, unless revealed
    method: Method = Method()
    period: Period | None = None  # None for a table, which has no clock
    inputs: tuple[Input, ...] = ()
    choices: tuple[str, ...] = ()  # what was inferred, each with the option that overrides it
    notes: tuple[str, ...] = ()  # what the figures assume
    progress: Progress | None = None  # None for one fixed look
    trails: tuple[Trail, ...] = ()
    blinded: tuple[str, ...] = ()  # treatments whose results and trails are hidden until they have a verdict
    lineage: Lineage = Lineage()
    replications: tuple[Replication, ...] = ()
    scope: tuple[str, ...] = ()  # who was tested and when, and what the result therefore does not cover
    exclusions: tuple[Excluded, ...] = ()
    diluted: tuple[Diluted, ...] = ()  # in a triggered analysis, for the decision metrics
    effects: dict[str, Term] = field(default_factory=dict)  # of factors on the first OEC, by term: `A`, `A:B`
    factorial: Factorial | None = None
    surface: Surface | None = None
    bandit: Adaptation | None = None
    clusters: Clustering | None = None
    pairs: Pairing | None = None
    switchback: Switching | None = None
    tests: tuple[Test, ...] = ()  # omnibus, permutation and randomisation tests
    sql: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def noun(self) -> str:
        """What `units` counts."""
        return self.metrics[0].noun if self.metrics else "unit"

    @property
    def blocked(self) -> bool:
        return any(finding.status == "block" for finding in self.findings)
