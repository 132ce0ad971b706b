"""What the A/A harness found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from twyman.scorecard import Interval, Period

Status = Literal["pass", "fail", "withheld"]
Cause = Literal["dominant_unit", "skew", "few_units", "ties", "constant", "unknown"]


@dataclass(frozen=True)
class MetricCheck:
    """Rates are shares of the splits that gave an estimate, and None if none did."""

    kind: str
    status: Status
    tested: int
    withheld: float  # the share of splits with no estimate
    histogram: tuple[int, ...]  # of the p-values, in equal bins from 0 to 1
    false_positive_rate: float | None = None
    interval: Interval | None = None  # 95%, for the error of the simulation
    false_win_rate: float | None = None
    false_loss_rate: float | None = None
    uniformity_p: float | None = None
    raw_false_positive_rate: float | None = None  # Welch's test with no cap, adjustment or guard
    cause: Cause | None = None
    message: str | None = None
    remedy: str | None = None


@dataclass(frozen=True)
class Calibration:
    experiment: str
    passed: bool  # no metric fails
    runs: int
    seed: int
    alpha: float
    units: int
    buckets: int
    weights: tuple[Mapping[str, float], ...]  # shares, by phase
    period: Period | None
    notes: tuple[str, ...]
    metrics: Mapping[str, MetricCheck]
    noun: str = "unit"  # what was split, and so what `units` counts: a unit, cluster, region or block
