"""Rows of figures in aligned columns, with interval bars.

Laid out here because a Rich table has no cells that span columns, which long names and reasons need.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from twyman import wording
from twyman.render.axis import Axis, Span
from twyman.render.figures import Line
from twyman.render.screen import Screen

MARK_STYLES = {"": "", "better": "bold green", "worse": "bold red", "moved": "bold red", "spoiled": ""}

_ROOMY_WIDTH = 96
_NARROWEST_LABEL = 8
_WIDEST_LABEL = 32
_BAR_WIDTHS = range(9, 26, 2)  # odd, so that zero has a cell of its own


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    line: Line | None = None  # None for a label that stands alone
    indent: str = "  "
    style: str = ""
    note: str = ""
    note_indent: int = 4
    harm_limit: float | None = None
    outlook: str = ""  # a second note


@dataclass(frozen=True, slots=True)
class Block:
    title: str
    axis: Axis
    rows: list[Row]
    interval_name: str


class Grid:
    """One set of column widths for all blocks, so that they line up."""

    def __init__(self, screen: Screen, blocks: Sequence[Block]) -> None:
        rows = [row for block in blocks for row in block.rows if row.line]
        self._screen = screen
        self._gap = "  " if screen.width >= _ROOMY_WIDTH else " "
        # On a narrow screen the bars matter more, and decision metrics have the figure in a note anyway.
        self.shows_expected = screen.width >= _ROOMY_WIDTH and any(row.line and row.line.expected for row in rows)
        cells = [*map(self._headers, blocks), *(self._cells(row.line) for row in rows if row.line)]
        self._widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        marks = max(map(len, ["better", *(row.line.mark for row in rows if row.line)]))
        free = screen.width - sum(len(self._gap) + width for width in self._widths) - 1 - marks
        labels = [len(row.indent) + cell_len(screen.clean(row.label)) for row in rows]
        self._label_width, self._bar_width = _share(
            free, labels + [len(block.title) for block in blocks], len(self._gap)
        )

    def draw(self, block: Block) -> Iterator[Text]:
        header = Text(self._aligned(self._headers(block)) + self._scale(block), "dim")
        yield from self._labelled(Row(block.title, indent="", style="bold"), header)
        for row in block.rows:
            yield from self._row(row, block.axis)

    def _row(self, row: Row, axis: Axis) -> Iterator[Text]:
        if row.line is None:
            yield from self._label(row)
        else:
            yield from self._labelled(row, self._figures(row, row.line, axis))
        for note in filter(None, (row.note, row.outlook)):
            yield from self._screen.paragraph(self._screen.text(note, "dim"), " " * row.note_indent)

    def _labelled(self, row: Row, figures: Text) -> Iterator[Text]:
        """A label that does not fit its column takes a line of its own, so no name is ever cut."""
        label = self._screen.drawing(row.indent) + self._screen.clean(row.label)
        if cell_len(label) > self._label_width:
            yield from self._label(row)
            label = ""
        line = Text.assemble((set_cell_size(label, self._label_width), row.style), figures)
        line.rstrip()
        yield line

    def _label(self, row: Row) -> Iterator[Text]:
        return self._screen.paragraph(self._screen.text(row.label, row.style), self._screen.drawing(row.indent))

    def _figures(self, row: Row, line: Line, axis: Axis) -> Text:
        cells = self._aligned(self._cells(line))
        means_end = sum(len(self._gap) + width for width in self._widths[:2])
        bar = draw_bar(line.span, axis, self._bar_width, row.harm_limit) if line.span and self._bar_width else ""
        plot = self._gap + self._screen.drawing(bar).ljust(self._bar_width) if self._bar_width else ""
        change = f"{cells[means_end:]}{plot} {line.mark}"
        return Text.assemble(cells[:means_end], (change, MARK_STYLES[line.mark]), style=row.style)

    def _headers(self, block: Block) -> tuple[str, ...]:
        return "control", "treatment", "lift", *["(expected)"] * self.shows_expected, block.interval_name, "p"

    def _cells(self, line: Line) -> tuple[str, ...]:
        expected = [line.expected and f"({line.expected})"] * self.shows_expected
        return line.control, line.treatment, line.change, *expected, line.interval, line.p

    def _aligned(self, cells: Sequence[str]) -> str:
        return "".join(self._gap + cell.rjust(width) for cell, width in zip(cells, self._widths, strict=True))

    def _scale(self, block: Block) -> str:
        reach, half = wording.setting(block.axis.reach), self._bar_width // 2
        if not self._bar_width or not any(row.line and row.line.span for row in block.rows):
            return ""
        if len(reach) + 1 >= half:
            return self._gap + f"+/-{reach}".center(self._bar_width)
        return f"{self._gap}{'-' + reach:<{half}}0{'+' + reach:>{half}}"


def draw_bar(span: Span, axis: Axis, width: int, harm_limit: float | None = None) -> str:
    """The bar touches the zero line only when the interval holds zero, however coarse the cells."""
    zero = width // 2

    def cell(value: float) -> int:
        nearest = round(axis.place(value) * (width - 1))
        return max(nearest, zero + 1) if value > 0 else min(nearest, zero - 1) if value < 0 else zero

    low, high = cell(span.low), cell(span.high)
    cells = ["─" if low <= index <= high else " " for index in range(width)]
    cells[zero] = "┼" if low <= zero <= high else "│"
    if harm_limit is not None:
        cells[cell(harm_limit)] = "┊"
    off_left, off_right = axis.overflow(span)
    if off_left:
        cells[0] = "◀"
    if off_right:
        cells[-1] = "▶"
    if abs(span.point) <= axis.reach:
        cells[round(axis.place(span.point) * (width - 1)) if low <= zero <= high else cell(span.point)] = "●"
    return "".join(cells)


def _share(free: int, labels: list[int], gap: int) -> tuple[int, int]:
    """Widths for the labels and the bars. Labels come first, except those too long to fit beside a bar at all."""
    room = min(free - gap - _BAR_WIDTHS[0], _WIDEST_LABEL)
    if room < _NARROWEST_LABEL:
        return max(free, 0), 0
    label = max((width for width in labels if width <= room), default=_NARROWEST_LABEL)
    return label, max(width for width in _BAR_WIDTHS if width <= free - gap - label)
