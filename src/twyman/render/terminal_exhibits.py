"""Exhibits for a terminal."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich.text import Text

from twyman.render import terminal_charts
from twyman.render.exhibit import Exhibit, Grid
from twyman.render.screen import Screen

_INDENT = "  "
_NARROWEST_TEXT = 10


def exhibits(shown: Iterable[Exhibit], screen: Screen) -> Iterator[Text]:
    for number, each in enumerate(shown):
        if number:
            yield Text()
        yield from screen.paragraph(
            Text.assemble(screen.text(each.title, "bold"), screen.text(f"  {each.meaning}", "dim"))
        )
        for sentence in each.sentences:
            yield from screen.paragraph(screen.text(sentence), _INDENT)
        for grid in each.grids:
            yield from _grid(grid, screen)
        for chart in each.charts:
            yield from [Text(), *terminal_charts.chart(chart, screen, _INDENT)]
        for drawing in (drawing for drawing in each.drawings if drawing.lines):
            yield from [Text(), *screen.paragraph(screen.text(drawing.title, "dim"), _INDENT)]
            yield from (screen.text(_INDENT * 2 + screen.drawing(line)) for line in drawing.lines)


def _grid(grid: Grid, screen: Screen) -> Iterator[Text]:
    """Where it does not fit, the widest text is wrapped, so that no name or figure is cut."""
    columns = grid.columns
    rows = [
        [screen.text(row[at], "" if number else "dim") for at in columns]
        for number, row in enumerate([grid.header, *grid.rows])
    ]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    texts, room = sum(at < grid.text_columns for at in columns), screen.width - len(_INDENT) * (len(columns) + 1)
    while sum(widths) > room and (widest := max(widths[:texts], default=0)) > _NARROWEST_TEXT:
        widths[widths.index(widest)] -= 1
    lines: list[tuple[Text, ...]] = []
    for row in rows:
        wrapped = [
            cell.wrap(screen.console, width, overflow="fold") for cell, width in zip(row[:texts], widths, strict=False)
        ]
        for cell in row[texts:]:
            cell.justify = "right"
        lines += zip_longest(*wrapped, *([cell] for cell in row[texts:]), fillvalue=Text())
    yield from [Text(), *screen.paragraph(screen.text(grid.title, "dim"), _INDENT)]
    yield from screen.columns(lines, _INDENT * 2)
    if grid.note:
        yield from screen.paragraph(screen.text(grid.note, "dim"), _INDENT * 2)
