"""A finding's chart in a few lines of text."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from twyman import wording
from twyman.render import charts
from twyman.render.charts import Extent, Figure
from twyman.render.screen import Screen
from twyman.scorecard import Chart

_MOST_ROWS = 8
_PLOT_WIDTH = 24
_LEVELS = "▁▂▃▄▅▆▇█"
_LONGEST_PATH = 28


def chart(shown: Chart, screen: Screen, indent: str) -> Iterator[Text]:
    yield from screen.paragraph(screen.text(shown.title, "dim"), indent)
    is_path = shown.form == "path" and len(shown.labels) * len(shown.lines) > _MOST_ROWS
    yield from (_paths if is_path else _rows)(shown, screen, indent + "  ")


def _rows(shown: Chart, screen: Screen, indent: str) -> Iterator[Text]:
    groups = charts.foremost(shown, _MOST_ROWS)
    extent = charts.extent(shown, groups)
    rows = [
        [
            screen.text("" if number else group.label, "bold" if group.is_marked else ""),
            screen.text(each.name if shown.lines[1:] else "", "dim"),
            Text(screen.drawing(_plot(each, shown, extent))),
            Text(charts.text(each.value, shown), justify="right"),
            Text(charts.interval_text(each, shown), "dim", justify="right"),
            Text(screen.drawing("◀") if group.is_marked and not number else ""),
        ]
        for group in groups
        for number, each in enumerate(group.figures[:_MOST_ROWS])
    ]
    yield from screen.columns(rows, indent)
    if notes := " ".join(charts.footnotes(shown, groups, "dotted line")):
        yield from screen.paragraph(screen.text(notes, "dim"), indent)


def _plot(figure: Figure, shown: Chart, extent: Extent) -> str:
    def cell(value: float) -> int:
        return round(extent.place(value) * (_PLOT_WIDTH - 1))

    cells, is_bar = [" "] * _PLOT_WIDTH, shown.form == "bars"
    if figure.value is not None:
        low, high = sorted(map(cell, (0, figure.value) if is_bar else figure.interval or (figure.value,) * 2))
        cells[low : high + 1] = ("█" if is_bar and figure.value else " " if is_bar else "─") * (high + 1 - low)
    if (reference := charts.reference(shown)) is not None:
        cells[cell(reference)] = "┊"
    if figure.value is not None and not is_bar:
        cells[cell(figure.value)] = "●"
    return "".join(cells)


def _paths(shown: Chart, screen: Screen, indent: str) -> Iterator[Text]:
    """Each line as a row of heights, with its ends in figures."""
    groups = charts.groups(shown)
    extent = charts.extent(shown, [each._replace(figures=_points(each.figures)) for each in groups])
    rows = []
    for number, line in enumerate(shown.lines[:_MOST_ROWS]):
        values = [each.figures[number].value for each in groups]
        known = [(each.label, value) for each, value in zip(groups, values, strict=True) if value is not None]
        ends = " ... ".join(f"{label}: {charts.text(value, shown)}" for label, value in known[:1] + known[1:][-1:])
        name = screen.text(line.name if shown.lines[1:] else "", "dim")
        rows.append([name, Text(screen.drawing(_heights(values, extent))), screen.text(ends)])
    yield from screen.columns(rows, indent)
    scale = f"Heights run from {charts.text(extent.low, shown)} to {charts.text(extent.high, shown)}."
    marked = f" Look at {wording.listed(shown.marked, most=4)}." if shown.marked else ""
    yield from screen.paragraph(screen.text(scale + marked, "dim"), indent)


def _points(figures: Sequence[Figure]) -> list[Figure]:
    return [each._replace(interval=None) for each in figures]


def _heights(values: Sequence[float | None], extent: Extent) -> str:
    """A long path is drawn by the means of its stretches."""
    stride = -(-len(values) // _LONGEST_PATH)
    stretches = [[each for each in values[n : n + stride] if each is not None] for n in range(0, len(values), stride)]
    heights = [_LEVELS[round(extent.place(sum(each) / len(each)) * 7)] if each else " " for each in stretches]
    return "".join(each * (_LONGEST_PATH // len(heights)) for each in heights)
