"""Interval plots for the page. Each is one element, drawn by the style sheet, since a page may hold 20,000."""

from dataclasses import dataclass

from markupsafe import Markup

from twyman import wording
from twyman.render import figures
from twyman.render.axis import Axis, Span
from twyman.render.charts import Extent
from twyman.render.display import MetricView, bases
from twyman.render.figures import Line
from twyman.scorecard import Basis

_OVERFLOW_CLASSES = {
    (False, False): "",
    (True, False): " class=off-low",
    (False, True): " class=off-high",
    (True, True): ' class="off-low off-high"',
}


@dataclass(frozen=True, slots=True)
class Forest:
    """One treatment's segments on one axis."""

    total: Line
    groups: dict[str, list[Line]]  # by the segment's name
    axis: Axis
    relative: bool  # lifts, or else differences
    ticks: tuple[str, str] | None  # None where nothing is plotted

    @property
    def bases(self) -> list[Basis]:
        return bases([self.total, *(line for lines in self.groups.values() for line in lines)])


def forest(metric: MetricView, total: Line) -> Forest | None:
    results = [result for result in metric.segments if result.variant == total.result.variant]
    if not results:
        return None
    relative = figures.has_lift(total.result) or total.result.estimate is None
    total = metric.line(total.result, relative=relative)
    groups: dict[str, list[Line]] = {}
    for result in results:
        if result.segment:
            groups.setdefault(result.segment.name, []).append(metric.line(result, relative=relative))
    spans = [total.span, *(line.span for lines in groups.values() for line in lines)]
    axis = Axis.around(spans)
    ends = figures.difference(-axis.reach, metric.info), figures.difference(axis.reach, metric.info)
    ticks = lift_ticks(axis) if relative else ends
    return Forest(total, groups, axis, relative, ticks if any(spans) else None)


def lift_ticks(axis: Axis) -> tuple[str, str]:
    reach = wording.setting(axis.reach)
    return f"-{reach}", f"+{reach}"


def bar(span: Span | None, axis: Axis) -> Markup:
    """Its low end, estimate and high end in percent of the width. It holds only numbers, so it is safe markup."""
    if span is None:
        return Markup()
    low, point, high = (position(value, axis) for value in span)
    dot = f";--e:{point}" if abs(span.point) <= axis.reach else ""
    return Markup(f"<i{_OVERFLOW_CLASSES[axis.overflow(span)]} style=--l:{low}{dot};--h:{high}></i>")


def position(value: float, axis: Axis | Extent) -> str:
    return f"{axis.place(value):.1%}"
