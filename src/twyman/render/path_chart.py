"""Where the parts of a finding's line chart go, in percent of its box, so that text keeps its size at any width."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from twyman import wording
from twyman.render import charts
from twyman.render.scale import Scale, Tick
from twyman.scorecard import Chart

MOST_LINES = 4  # each has its own colour and dashes

_MOST_LABELS = 8
_LABEL_CHARACTERS = 36  # of all the labels together, on a phone
_DODGE = 0.12  # of a label's width, between the lines' whiskers


class Dot(NamedTuple):
    x: float
    y: float
    whisker: tuple[float, float] | None
    text: str


class Course(NamedTuple):
    name: str
    dots: list[Dot]
    strokes: list[tuple[Dot, Dot]]


@dataclass(frozen=True, slots=True)
class Drawing:
    labels: list[Tick]
    levels: list[Tick]
    reference: float | None
    bands: list[float]  # the left edge of each marked label
    band_width: float
    courses: list[Course]


def drawing(chart: Chart) -> Drawing:
    groups = charts.groups(chart)
    low, high = extent = charts.extent(chart, groups)
    x, y = Scale(-0.5, len(groups) - 0.5, 0, 100), Scale(low, high, 95, 5)
    lines = chart.lines[:MOST_LINES]

    def dot(place: int, line: int) -> Dot | None:
        each = groups[place].figures[line]
        if each.value is None:
            return None
        ends = each.interval and (y(max(each.interval[0], low)), y(min(each.interval[1], high)))
        across = x(place + _DODGE * (line - (len(lines) - 1) / 2) * bool(ends))
        return Dot(across, y(each.value), ends, f"{groups[place].label}: {charts.text(each.value, chart)}")

    courses = []
    for number, line in enumerate(lines):
        dots = [dot(place, number) for place in range(len(groups))]
        strokes = [(first, second) for first, second in pairwise(dots) if first and second]
        courses.append(Course(line.name, [each for each in dots if each], strokes))
    reference = charts.reference(chart)
    return Drawing(
        labels=[Tick(x(place), label) for place, label in _labels(chart)],
        levels=[Tick(y(level), _level(level, chart)) for level in y.ticks(_steps(extent))],
        reference=None if reference is None else y(reference),
        bands=[x(place - 0.5) for place, each in enumerate(groups) if each.is_marked],
        band_width=round(100 / len(groups), 2),
        courses=courses,
    )


def _labels(chart: Chart) -> list[tuple[int, str]]:
    """Evenly spaced, and few enough not to collide."""
    longest = _LABEL_CHARACTERS // 2
    labels = [each if len(each) <= longest else f"{each[: longest - 1]}…" for each in chart.labels]
    room = min(_MOST_LABELS, max(2, _LABEL_CHARACTERS // (max(map(len, labels)) + 1)))
    return list(enumerate(labels))[:: math.ceil(len(labels) / room)]


def _steps(extent: charts.Extent) -> tuple[float, ...]:
    power = 10.0 ** math.floor(math.log10(extent.high - extent.low) - 1)
    return tuple(power * step for step in (2, 5, 10, 20))


def _level(value: float, chart: Chart) -> str:
    if chart.scale in ("share", "lift"):
        return ("+" if chart.scale == "lift" and value > 0 else "") + wording.setting(value)
    return f"{value:,.6g}"
