"""One result in words, the same in the terminal and on the page."""

import math
from typing import Literal, NamedTuple

from twyman import wording
from twyman.render import labels
from twyman.render.axis import Span
from twyman.scorecard import Estimate, Interval, MetricInfo, Result

MISSING = "-"

Mark = Literal["", "better", "worse", "moved", "spoiled"]


class Line(NamedTuple):
    """The cells of one row. With no estimate, the means are the raw ones and the other cells are empty."""

    result: Result
    control: str
    treatment: str
    change: str = ""
    interval: str = ""
    p: str = ""
    mark: Mark = ""  # only a significant result has one, or a spoiled one
    span: Span | None = None  # None where there is nothing to plot on this row's axis
    expected: str = ""  # the lift after launch

    @property
    def stands_out(self) -> bool:
        """It is significant, and not part of a blocked scorecard."""
        return bool(self.mark and self.result.estimate and self.result.estimate.significant)


def line(result: Result, metric: MetricInfo, *, trusted: bool = True, relative: bool = True) -> Line:
    """The estimate as a lift, or as a difference where there is no lift or the axis is not `relative`."""
    estimate = result.estimate
    if estimate is None:
        return Line(result, level(result.raw.control, metric), level(result.raw.treatment, metric))
    if relative and estimate.lift is not None and estimate.lift_interval:
        span = Span(estimate.lift_interval[0], estimate.lift, estimate.lift_interval[1])
        low, change, high = map(lift, span)
        on_axis = True
    else:
        span = Span(estimate.interval[0], estimate.difference, estimate.interval[1])
        low, change, high = (difference(value, metric) for value in span)
        on_axis = not relative
    expected = estimate.expected_lift if trusted and relative and not result.spoiled_by else None
    return Line(
        result,
        level(estimate.control, metric),
        level(estimate.treatment, metric),
        change,
        f"{low} to {high}",
        p_value(estimate.p_value),
        "" if not trusted else "spoiled" if result.spoiled_by else _mark(estimate, metric),
        span if on_axis and math.isfinite(sum(span)) else None,
        "" if expected is None else lift(expected),
    )


def raw_line(result: Result, metric: MetricInfo) -> Line:
    """The raw figures, with the change in the same terms as the estimate's."""
    raw = result.raw
    change = difference(raw.difference, metric)
    if has_lift(result) and raw.difference is not None and raw.control is not None and raw.control > 0:
        change = lift(raw.difference / raw.control)
    return Line(result, level(raw.control, metric), level(raw.treatment, metric), change, p=p_value(raw.p_value))


def has_lift(result: Result) -> bool:
    return result.estimate is not None and result.estimate.lift is not None


def is_altered(result: Result) -> bool:
    """Whether a cap or an adjustment sets the estimate apart from the raw figures."""
    raw, estimate = result.raw, result.estimate
    if estimate is None:
        return False
    pairs = (raw.control, estimate.control), (raw.treatment, estimate.treatment)
    moved = any(before is not None and not math.isclose(before, after) for before, after in pairs)
    return moved or bool(cap_clause(result) or variance_clause(result))


def cap_clause(result: Result) -> str:
    estimate = result.estimate
    if not (estimate and estimate.capped and (estimate.capped.control or estimate.capped.treatment)):
        return ""
    ceiling = "" if estimate.cap is None else f" at {wording.number(estimate.cap)}"
    return f"capped{ceiling}: {by_arm(estimate.capped.control, estimate.capped.treatment)}"


def variance_clause(result: Result, noun: str = "unit") -> str:
    if result.estimate and result.estimate.variance_reduction >= 0.005:
        units = result.estimate.units_saved
        saved = f", which saves {wording.counted(units, noun)}" if units > 0 else ""
        return f"{wording.percent(result.estimate.variance_reduction)} of variance removed{saved}"
    return ""


def pending_clause(result: Result) -> str:
    return f"{wording.counted(result.units.pending, 'unit')} pending" if result.units.pending else ""


def spoiled_clause(result: Result) -> str:
    checks = wording.listed(labels.check_label(check).lower() for check in result.spoiled_by)
    return f"spoiled: see {checks}" if checks else ""


def by_arm(control: int, treatment: int) -> str:
    return f"{control:,} control, {treatment:,} treatment"


def level(value: float | None, metric: MetricInfo) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return wording.rate(value) if _is_share(metric) else wording.number(value)


def difference(value: float | None, metric: MetricInfo, *, signed: bool = True) -> str:
    """A rate's is in points, so that it is never taken for a lift."""
    if value is None or not math.isfinite(value):
        return MISSING
    return wording.points(value, signed=signed) if _is_share(metric) else wording.number(value, signed=signed)


def lift(value: float) -> str:
    return wording.percent(value, signed=True) if math.isfinite(value) else MISSING


def lifts(interval: Interval) -> str:
    return " to ".join(map(lift, interval))


def p_value(p: float | None) -> str:
    return MISSING if p is None or not math.isfinite(p) else wording.p_value(p)


def _is_share(metric: MetricInfo) -> bool:
    return metric.is_rate or metric.kind == "share"


def _mark(estimate: Estimate, metric: MetricInfo) -> Mark:
    if not estimate.significant:
        return ""
    if metric.role == "quality":  # neither direction is good
        return "moved"
    return "better" if metric.sign * estimate.difference > 0 else "worse"
