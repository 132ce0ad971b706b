"""The delimiter and header of a delimited file, and its rows by line, as Python reads them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TextIO

from twyman.engines.cells.text import PADDING
from twyman.engines.inputs.files import LONGEST_LINE, File
from twyman.engines.inputs.grid import (
    FOOTER_ROWS,
    Row,
    find_footer,
    find_header,
    find_subtotal,
    is_names,
    require_names,
    total_error,
)
from twyman.engines.inputs.parts import require_few_columns
from twyman.engines.inputs.textual import SAMPLED_ROWS
from twyman.errors import InputError
from twyman.wording import counted

_DELIMITERS = "\t;,|"  # the first wins a tie: cells hold commas more often than tabs
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\n])"?[,;\t]*\n', re.IGNORECASE)
_HEAD_CHARACTERS = 2**20
_TAIL_BYTES = 2**14
_LINES_OF_A_LIKE_FILE = 12


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Row
    width: int  # of the data rows, which may differ from the header's by empty cells at the end
    sample: Sequence[Row]
    sampled_all: bool


def find_layout(file: File, encoding: str, like: Layout | None) -> Layout | None:
    """None if the file is blank. A file that starts with the header of `like` is not searched again."""
    if like:
        lines, complete = _head(file, encoding, _LINES_OF_A_LIKE_FILE)
        if (rows := _leading_rows(lines, like.delimiter))[2:] and rows[0].cells == like.header.cells:
            return _layout(like.delimiter, rows, complete)
    lines, complete = _head(file, encoding, SAMPLED_ROWS)
    if like and (rows := _leading_rows(lines, like.delimiter)) and rows[0].cells == like.header.cells:
        return _layout(like.delimiter, rows, complete)
    text = "".join(lines)
    if declared := _DECLARED_DELIMITER.match(text):
        delimiters, lines = [declared[1]], ["\n", *lines[1:]]
    else:
        delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in text] or [","]
    readings = {delimiter: _leading_rows(lines, delimiter) for delimiter in delimiters}
    if not all(readings.values()):
        return None
    layouts = [_layout(delimiter, rows[find_header(rows) :], complete) for delimiter, rows in readings.items()]
    layout = max(layouts, key=_plausibility)
    require_few_columns(file.label, layout.width)
    require_names(f"{file.label}, line", layout.header, layout.sample)
    return layout


def data_rows(file: File, encoding: str, layout: Layout, *, strict: bool) -> Iterator[Row]:
    """Every row under the header. If `strict`, a row with stray quotes or another width is refused."""
    with file.text(encoding) as stream:
        lines = islice(bounded_lines(file, stream), layout.header.number - 1, None)
        rows = _rows(lines, layout.delimiter, layout.header.number, file.label if strict else None)
        for row in rows:
            if row.repeats(layout.header):
                continue
            if strict and len(row.cells) not in (layout.width, len(layout.header.cells)):
                raise _width_error(file, layout, row)
            yield row


def refuse_footer(file: File, encoding: str, layout: Layout, readable: File) -> None:
    """`readable` is the file or its copy, in UTF-8."""
    tail = [] if layout.sampled_all else _tail(readable, layout.delimiter)
    for lines in (tail[-FOOTER_ROWS:], tail):  # the last few nearly always settle it
        last = layout.sample if layout.sampled_all else _leading_rows(lines, layout.delimiter)
        if not find_footer([row for row in last if not row.repeats(layout.header)], layout.header):
            return
    # The end of a file may start inside a quoted cell, and has no line numbers: read it from the top.
    rows = deque(data_rows(file, encoding, layout, strict=False), maxlen=10 * SAMPLED_ROWS)
    if footer := find_footer(list(rows), layout.header):
        raise total_error(f"{file.label}, line {footer.number}", footer)


def refuse_subtotal(file: File, encoding: str, layout: Layout) -> None:
    if row := find_subtotal(data_rows(file, encoding, layout, strict=False)):
        raise total_error(f"{file.label}, line {row.number}", row)


def _head(file: File, encoding: str, most_lines: int) -> tuple[list[str], bool]:
    """The first lines, and whether they are all."""
    lines: list[str] = []
    size = 0
    with file.text(encoding) as stream:
        for line in bounded_lines(file, stream):
            if not lines and "\0" in line:
                raise file.undecodable(encoding)
            lines.append(line)
            size += len(line)
            if len(lines) > most_lines or (size > _HEAD_CHARACTERS and len(lines) > 10):
                return lines, False
    return lines, True


def _tail(file: File, delimiter: str) -> list[str]:
    """The last lines, down to the last that is not empty."""
    if file.gzipped:
        with file.text("utf-8") as stream:
            text = ""
            while piece := stream.read(LONGEST_LINE):
                text = (text + piece[-_TAIL_BYTES:])[-_TAIL_BYTES:]
                if len(piece) == LONGEST_LINE and "\n" not in piece:
                    break
    else:
        with file.path.open("rb") as raw:
            raw.seek(max(0, file.path.stat().st_size - _TAIL_BYTES))
            text = raw.read().decode(errors="ignore")  # the cut may fall inside a character
    if "\n" not in text.rstrip():  # DuckDB drops a last line that is too long, without a word
        with file.text("utf-8") as stream:
            deque(bounded_lines(file, stream), maxlen=0)
    lines = list(io.StringIO(text, newline=None))[1:]  # the first is cut, or is the header
    while lines and not lines[-1].strip(f'{PADDING}{delimiter}"'):
        lines.pop()
    return lines


def bounded_lines(file: File, stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise InputError(
                f"{file.label}, line {number} is longer than {LONGEST_LINE // 2**20} MB, the most that is read. "
                "Check that the file has a line for each row."
            )
        yield line


def _leading_rows(lines: Iterable[str], delimiter: str) -> list[Row]:
    return list(_rows(lines, delimiter, 1, None))


def _rows(lines: Iterable[str], delimiter: str, first: int, strict_label: str | None) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(strict_label))
    number = first
    try:
        for cells in reader:
            if any(cells := [cell.strip(PADDING) for cell in cells]):
                yield Row(number, cells)
            number = first + reader.line_num
    except csv.Error:
        if strict_label:
            raise InputError(
                f"{strict_label}, line {number}: a quoted cell is not closed, or has text after its closing quote. "
                'Put the whole cell in quotes, and write a quote inside it twice ("").'
            ) from None


def _layout(delimiter: str, rows: Sequence[Row], complete: bool) -> Layout:
    header = rows[0]
    sample = [row for row in rows[1 : None if complete else -1] if not row.repeats(header)]  # the last may be cut
    # Rows may all end in a delimiter that the header lacks, or the reverse.
    widths = Counter(len(row.cells) for row in sample)
    padded = len(widths) == 1 and all(row.extent <= header.extent <= len(row.cells) for row in sample)
    return Layout(delimiter, header, len(sample[0].cells) if padded else len(header.cells), sample, complete)


def _plausibility(layout: Layout) -> tuple[bool, bool, int]:
    """A wrong delimiter gives a header that is no row of names, or rows of other widths, or fewer columns."""
    fitting = sum(len(row.cells) == layout.width for row in layout.sample)
    splits = layout.header.filled > 1
    named = splits and is_names(layout.header)
    return named, splits and fitting >= 0.9 * len(layout.sample), layout.header.filled


def _width_error(file: File, layout: Layout, row: Row) -> InputError:
    cure = (
        f"Put quotes around any cell that holds {layout.delimiter!r}, or name the extra columns in the header."
        if len(row.cells) > layout.width
        else "Complete the row, or delete it if it is not data."
    )
    return InputError(
        f"{file.label}, line {row.number} has {counted(len(row.cells), 'cell')}, "
        f"but the header on line {layout.header.number} has {len(layout.header.cells)}. {cure}"
    )
