"""What one day's A/A test found, and what a run of them says about each metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from twyman.analysis.aa import outcome
from twyman.scorecard import Interval
from twyman.stats.calibration import excess_p, rate_interval
from twyman.wording import counted, percent

Status = Literal["healthy", "unhealthy", "unknown"]

ALPHA = 0.05
LEVEL = 0.0001  # of each daily judgement, so that a year of them seldom raises a false alarm
ABOUT_RIGHT = (0.025, 0.06)  # no approximation is exact, and a test of rare events is cautious


@dataclass(frozen=True)
class Traffic:
    """The collector's ids in the window, and how the SDK's hash splits them under a fresh salt."""

    salt: str
    units: int
    events: int
    dropped: int  # by clients, as they reported
    halves: tuple[int, ...]
    p_value: float | None  # that the halves and the ramp's slices are as planned; None with too few units


@dataclass(frozen=True)
class Tally:
    version: int  # of the metric's definition
    status: outcome.Status
    tested: int
    significant: int
    message: str | None = None
    remedy: str | None = None


@dataclass(frozen=True)
class AaTest:
    time: datetime
    seed: int
    traffic: Traffic
    metrics: Mapping[str, Tally] = field(default_factory=dict)
    error: str | None = None  # why no metric was tested


@dataclass(frozen=True)
class Rate:
    """The share of A/A results that were significant."""

    share: float
    interval: Interval  # 95%
    results: int
    splits: int

    def is_off(self, level: float) -> bool:
        hits, (low, high) = round(self.share * self.splits), ABOUT_RIGHT
        return min(excess_p(hits, self.splits, high), excess_p(self.splits - hits, self.splits, 1 - low)) < level / 2

    def __str__(self) -> str:
        low, high = map(percent, self.interval)
        return f"{percent(self.share)} of {counted(self.results, 'A/A result')} were significant ({low} to {high})"


@dataclass(frozen=True)
class MetricHealth:
    status: Status
    message: str
    remedy: str | None = None
    rate: Rate | None = None


def pooled(metrics: Sequence[Sequence[Tally]]) -> Rate | None:
    """Splits are drawn independently, but the metrics of one split may move together.

    So the interval counts splits and not results. That is right if the metrics are copies, and else too wide.
    """
    used = [kept for tallies in metrics if (kept := [each for each in tallies if each.status != "withheld"])]
    if not (results := sum(each.tested for tallies in used for each in tallies)):
        return None
    share, splits = sum(each.significant for tallies in used for each in tallies) / results, results // len(used)
    return Rate(share, rate_interval(round(share * splits), splits), results, splits)


def tallies_of(tests: Sequence[AaTest], name: str, since: int) -> list[Tally]:
    return [tally for each in tests if (tally := each.metrics.get(name)) and tally.version >= since]


def metric_health(tallies: Sequence[Tally], metrics: int) -> MetricHealth:
    """`tallies` are in order of time, and `metrics` is how many share the allowance of false alarms."""
    if not tallies:
        return MetricHealth("unknown", "No recent A/A test has covered this definition.")
    last, rate = tallies[-1], pooled([tallies])
    if rate is None or last.status == "withheld":
        return MetricHealth("unknown", last.message or "It could not be tested.", last.remedy)
    # One test fails some healthy metric once in a hundred days at most, so it takes two in a row.
    is_confirmed = [each.status for each in tallies[-2:]] == ["fail", "fail"]
    found = " ".join(filter(None, [f"{rate}.", last.message]))
    if is_confirmed or rate.is_off(LEVEL / metrics):
        return MetricHealth("unhealthy", found, last.remedy or "`twyman aa` looks for the cause.", rate)
    if last.status == "fail":
        return MetricHealth("unknown", f"{found} The next test shows whether that was chance.", last.remedy, rate)
    return MetricHealth("healthy", found, None, rate)
