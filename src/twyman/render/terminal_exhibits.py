"""Exhibits for a terminal."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from twyman.render import terminal_charts
from twyman.render.exhibit import Exhibit, Grid
from twyman.render.screen import Screen

_INDENT = "  "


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
    rows = [
        [
            Text(screen.clean(cell), "" if number else "dim", justify="left" if place < grid.text_columns else "right")
            for place, cell in enumerate(row)
        ]
        for number, row in enumerate([grid.header, *grid.rows])
    ]
    yield from [Text(), *screen.paragraph(screen.text(grid.title, "dim"), _INDENT)]
    yield from screen.columns(rows, _INDENT * 2)
