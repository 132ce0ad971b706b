"""Where the table is in a grid of cells that people have edited: its header, and any totals in or under it."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from twyman.engines.cells.looks import look_of
from twyman.engines.cells.text import is_missing
from twyman.errors import InputError
from twyman.query.relation import Holds

FOOTER_ROWS = 5
_MOST_TITLE_ROWS = 50
_ROWS_TO_COMPARE = 200
_TOTAL = re.compile(r"(?:grand |sub[- ]?)?totals?|totale|totaal|gesamt|(?:zwischen)?summe|ergebnis", re.IGNORECASE)
TOTAL_STEMS = ("tota", "gesamt", "summe", "ergebnis")  # a quicker test, which each of those words passes
# As in `Subtotal`, `control Total` and `Total for March`. DuckDB is given this pattern too.
TOTAL_LABEL = re.compile(f"(?i)^(?:{_TOTAL.pattern})(?:$|[ :])| (?:{_TOTAL.pattern}):?$")
_MAYBE_TOTAL = re.compile(r"sum|average|avg|mean|overall", re.IGNORECASE)


class Row(NamedTuple):
    """A row that is not empty."""

    number: int  # of its first line, or in its sheet
    cells: list[str]  # trimmed

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """Its width without the empty cells at its end."""
        return next(n for n in range(len(self.cells), 0, -1) if self.cells[n - 1])

    @property
    def first(self) -> tuple[int, str]:
        """The first cell that is not empty, with its index."""
        return next((index, cell) for index, cell in enumerate(self.cells) if cell)

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def repeats(self, header: "Row") -> bool:
        return "".join(self.cells).lower() == "".join(header.cells).lower()


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header: the first row, unless a later one shows it to be a title or a comment."""
    best = 0
    for index in range(1, min(len(rows), _MOST_TITLE_ROWS)):
        if _displaces(rows, index, best):
            best = index
    return best


def is_names(row: Row) -> bool:
    return all(look_of(cell) is Holds.TEXT and not is_missing(cell) for cell in row.cells if cell)


def require_names(place: str, header: Row, rows: Sequence[Row]) -> None:
    """Refuses a first row that has numbers, and a word such as `control` that comes again in its column."""
    if not is_names(header):
        words = [(n, cell) for n, cell in enumerate(header.cells) if cell and look_of(cell) is Holds.TEXT]
        if any(row.cell(n) == word and not row.repeats(header) for n, word in words for row in rows):
            raise InputError(f"{place} {header.number} holds values, not names. Add a row of column names above it.")


def find_footer(rows: Sequence[Row], header: Row) -> Row | None:
    """A total or a note among the last rows. A word that the data above also has is a value."""
    for row in rows[-FOOTER_ROWS:]:
        index, first = row.first
        if _TOTAL.fullmatch(word := first.rstrip(": ")):
            others = rows[:-FOOTER_ROWS]  # there may be a total for each variant
        elif _MAYBE_TOTAL.fullmatch(word) or _is_note(row, first, header):
            others = [other for other in rows if other is not row]
        else:
            continue
        if all(other.cell(index) != first for other in others):
            return row
    return None


def find_subtotal(rows: Iterable[Row]) -> Row | None:
    """The first row that is labelled as a total, unless it fits in with those above: then the word is a value."""
    above: deque[Row] = deque(maxlen=_ROWS_TO_COMPARE)
    for row in rows:
        if TOTAL_LABEL.search(row.first[1]):
            return row if len(above) > 1 and _stands_out(row, above) else None
        above.append(row)
    return None


def total_error(place: str, row: Row) -> InputError:
    return InputError(
        f"{place}: the row that starts with {row.first[1][:60]!r} looks like a total or a note. "
        "Delete it, and any others like it."
    )


def _stands_out(row: Row, above: Sequence[Row]) -> bool:
    index, label = row.first
    column = [other.cell(index) for other in above]
    if all(look_of(cell) is not Holds.TEXT for cell in column):
        return True
    gaps = (n for n in range(len(above[-1].cells)) if not row.cell(n))
    has_gap = any(all(other.cell(n) for other in above) for n in gaps)
    if _TOTAL.fullmatch(label.rstrip(": ")):
        is_among_ids = len(set(column)) == len(column) > FOOTER_ROWS
        return has_gap or is_among_ids
    return has_gap and all(look_of(cell) is Holds.NUMBER for cell in row.cells[index + 1 :] if cell)


def _displaces(rows: Sequence[Row], index: int, best: int) -> bool:
    row, earlier = rows[index], rows[best]
    if row.repeats(earlier) or row.filled < 2 or _is_comment(row) > _is_comment(earlier):
        return False
    if earlier.filled == 1 or (_is_comment(earlier) and len(earlier.cells) != len(row.cells)):
        return True
    if row.filled > earlier.filled:
        return _could_be_header(row, rows)
    # With no more names than the earlier row, it needs a doubt about that row, and data right under itself.
    too_wide = earlier.extent > max(len(rows[best + 1].cells), len(rows[-1].cells))
    set_apart = row.filled == earlier.filled and row.number - earlier.number > index - best
    in_doubt = too_wide or set_apart or _is_comment(earlier) or not is_names(earlier)
    below = rows[min(index + 1, len(rows) - 1)]
    in_doubt = in_doubt or (index == best + 1 and _is_grouping(earlier) and Holds.NUMBER in map(look_of, below.cells))
    return in_doubt and _could_be_header(row, rows) and row.filled >= below.filled and not is_names(below)


def _could_be_header(row: Row, rows: Sequence[Row]) -> bool:
    """Values such as `control` come again in their column, and names do not."""
    others = (other for other in rows if other is not row and not other.repeats(row))
    pairs = (pair for other in others for pair in zip(row.cells, other.cells, strict=False))
    return is_names(row) and not any(cell and cell == value for cell, value in pairs)


def _is_grouping(row: Row) -> bool:
    """A name that spans several columns, over the names of each."""
    return any(cell and cell == following for cell, following in pairwise(row.cells))


def _is_note(row: Row, first: str, header: Row) -> bool:
    if row.filled >= header.filled or " " not in first or look_of(first) is not Holds.TEXT:
        return False
    return row.filled == 1 or bool(_TOTAL.fullmatch(first.split()[0]))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("#", "//"))
