"""The extent of an xlsx sheet, found before it is loaded.

Its reader takes memory for every cell between A1 and the last value, and ends the process if there is too little.
"""

import re
import zipfile
import zlib
from functools import partial

from twyman.errors import InputError

MOST_CELLS = 100_000_000
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)  # as zipfile reports it

_FILLED_CELL = re.compile(rb"""c (?:[^<>]{0,200} )??r=["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>/]{0,200}>(?!</)""")
_OVERLAP = 512  # more than a cell's opening tag


def require_few_cells(label: str, book: zipfile.ZipFile) -> None:
    for name in book.namelist():
        if "worksheets/" in name:
            letters, row = _far_corner(book, name)
            if row * sum((ord(each) - 64) * 26**place for place, each in enumerate(reversed(letters))) > MOST_CELLS:
                raise InputError(
                    f"{label} has a sheet with values as far as column {letters} and row {row:,}, which spans over "
                    f"{MOST_CELLS:,} cells. Delete any stray value far from the table, or save the sheet as CSV."
                )


def _far_corner(book: zipfile.ZipFile, name: str) -> tuple[str, int]:
    columns, last_row, text = {b""}, 0, b""
    with book.open(name) as sheet:
        for piece in iter(partial(sheet.read, 2**20), b""):
            if cells := _FILLED_CELL.findall(text := text[-_OVERLAP:] + piece):
                letters, rows = zip(*cells, strict=True)
                columns.update(letters)
                last_row = max(last_row, *map(int, set(rows)))
    return max((each.decode().upper() for each in columns), key=lambda each: (len(each), each)), last_row
