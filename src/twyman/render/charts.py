"""A finding's chart as rows of figures on one scale, whatever draws it."""

import math
from collections.abc import Iterator, Sequence
from statistics import median_high
from typing import NamedTuple

from twyman import wording
from twyman.render import figures
from twyman.scorecard import Chart, Interval, Line

_WIDEST_OVER_TYPICAL = 2


class Figure(NamedTuple):
    """One line's value at one label."""

    name: str
    value: float | None
    interval: Interval | None


class Group(NamedTuple):
    label: str
    is_marked: bool
    figures: list[Figure]  # one a line


class Extent(NamedTuple):
    low: float
    high: float

    def place(self, value: float) -> float:
        """From 0 at the low end to 1 at the high."""
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


def groups(chart: Chart) -> list[Group]:
    return [
        Group(label, label in chart.marked, [_figure(line, place) for line in chart.lines])
        for place, label in enumerate(chart.labels)
    ]


def foremost(chart: Chart, most_rows: int) -> list[Group]:
    """As many labels as there is room for, in their order. The marked take up to half of it before any other."""
    every, room = groups(chart), max(2, most_rows // max(len(chart.lines), 1))
    marked = [place for place, each in enumerate(every) if each.is_marked]
    others = [place for place, each in enumerate(every) if not each.is_marked]
    kept = marked[: max(room - room // 2, room - len(others))]
    return [every[place] for place in sorted([*kept, *others[: room - len(kept)]])]


def extent(chart: Chart, shown: Sequence[Group]) -> Extent:
    """It holds every value and the reference. A wild interval runs off the edge rather than flatten the rest."""
    known = [each for group in shown for each in group.figures if each.value is not None]
    ends = [each.value for each in known if each.value is not None]
    ends += [] if (line := reference(chart)) is None else [line]
    ends += [0] if chart.form == "bars" or not ends else []
    if intervals := [each.interval for each in known if each.interval]:
        reach = _WIDEST_OVER_TYPICAL * median_high(high - low for low, high in intervals)
        lowest, highest = min(low for low, _ in intervals), max(high for _, high in intervals)
        ends += [max(lowest, min(ends) - reach), min(highest, max(ends) + reach)]
    low, high = min(ends), max(ends)
    return Extent(low, high if high > low else low + (abs(low) or 1))


def reference(chart: Chart) -> float | None:
    """Lifts are always seen against zero."""
    return 0 if chart.reference is None and chart.scale == "lift" else chart.reference


def text(value: float | None, chart: Chart) -> str:
    if value is None:
        return figures.MISSING
    if chart.scale == "count":
        return f"{value:,.0f}"
    if chart.scale == "number":
        return wording.number(value)
    return wording.rate(value) if chart.scale == "share" else figures.lift(value)


def interval_text(figure: Figure, chart: Chart) -> str:
    return " to ".join(text(end, chart) for end in figure.interval or ())


def footnotes(chart: Chart, shown: Sequence[Group], line: str) -> Iterator[str]:
    """`line` is what the drawing's mark for the reference is called."""
    if (level := reference(chart)) is not None:
        yield f"The {line} is at {text(level, chart)}."
    if len(shown) < len(chart.labels):
        yield f"These are {len(shown)} of {len(chart.labels):,}."


def _figure(line: Line, place: int) -> Figure:
    value, interval = line.values[place], line.intervals[place] if line.intervals else None
    if value is None or not math.isfinite(value):
        return Figure(line.name, None, None)
    return Figure(line.name, value, interval if interval and math.isfinite(sum(interval)) else None)
