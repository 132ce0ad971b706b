"""What planning gives. Effects are relative to the baseline, and units count every variant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from twyman.scorecard import Period, Role

Unknown = Literal["units", "power", "effect"]


@dataclass(frozen=True)
class Clustered:
    """The clusters of an experiment of one size, over all variants."""

    count: int
    size: float  # the mean, in units
    size_variation: float  # the sizes' standard deviation over their mean
    icc: float
    design_effect: float
    effective_units: float


@dataclass(frozen=True)
class Point:
    """One metric in an experiment of one size. A figure that cannot be had is None."""

    weeks: int | None
    units: int
    baseline: float | None = None
    se: float | None = None  # of the absolute difference between the control and the smallest treatment
    detectable_effect: float | None = None
    power: float | None = None  # at the metric's target
    variance_reduction: float = 0.0
    extrapolated: bool = False
    withheld: str | None = None  # why the analysis would give no result
    clusters: Clustered | None = None


@dataclass(frozen=True)
class MetricPlan:
    name: str
    role: Role
    is_rate: bool
    target: float | None  # an OEC's smallest lift worth finding, or a guardrail's tolerance
    needed: Point | None  # the least size with enough power
    planned: Point | None  # the size that the user has in mind
    curve: Sequence[Point]


@dataclass(frozen=True)
class Rules:
    """How the experiment will be split and judged."""

    shares: tuple[float, ...]  # the control's first
    alpha: float
    sides: int
    power: float
    sequential: bool
    oecs: int = 1
    floor: float | None = None  # of a bandit

    @property
    def comparisons(self) -> int:
        return max(self.oecs, 1) * (len(self.shares) - 1)

    @property
    def pair(self) -> tuple[float, float]:
        """The control and the smallest treatment, which is the last to have enough units.

        A bandit with a real winner soon starves its control, so it is sized for that split if it is the weaker.
        """
        pairs = [(self.shares[0], min(self.shares[1:]))]
        pairs += [(self.floor, 1 - self.floor * (len(self.shares) - 1))] if self.floor else []
        return max(pairs, key=lambda pair: 1 / pair[0] + 1 / pair[1])


@dataclass(frozen=True)
class Answer:
    """The first four figures describe one size: the one needed, or else the one that was given."""

    units: int | None
    weeks: int | None
    power: float | None  # of the weakest metric
    detectable_effect: float | None  # on the first metric
    solved_for: Unknown
    extrapolated: bool
    split_cost: float  # the units needed, over those of an equal split
    rules: Rules
    metrics: Sequence[MetricPlan]
    warnings: Sequence[str]
    notes: Sequence[str]
    experiment: str | None = None
    history: Period | None = None
    clusters: Clustered | None = None  # for the first metric, where clusters are randomised
