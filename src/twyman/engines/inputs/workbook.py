"""Sheets of Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat

from sqlglot import exp

from twyman.engines.cells.text import is_missing, stored_text, trimmed
from twyman.engines.database import Database
from twyman.engines.inputs.delimited import scan, write_rows
from twyman.engines.inputs.files import LONGEST_LINE, File
from twyman.engines.inputs.grid import (
    TOTAL_LABEL,
    Row,
    find_footer,
    find_header,
    find_subtotal,
    require_names,
    total_error,
)
from twyman.engines.inputs.parts import Part
from twyman.engines.inputs.sheet_size import DAMAGED_ZIP, require_few_cells
from twyman.engines.inputs.textual import SAMPLED_ROWS, TextPart
from twyman.engines.trees import column, select
from twyman.errors import InputError, suggest
from twyman.query.relation import As, Field
from twyman.spec.location import Location
from twyman.wording import listed

MOST_UNPACKED_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Sheet:
    name: str
    values: Sequence[Sequence[object]]  # from A1, with their stored types

    @cached_property
    def top(self) -> list[Row]:
        """The header and the first rows under it."""
        rows = list(islice(self.rows(range(1, len(self.values) + 1)), SAMPLED_ROWS))
        return rows[find_header(rows) :]

    @property
    def is_table(self) -> bool:
        return len(self.top) > 1 and self.top[0].filled > 1

    def rows(self, numbers: Iterable[int]) -> Iterator[Row]:
        """Those that are not empty, as text. That is slow, so most rows are never turned to text whole."""
        for number in numbers:
            if any(cells := [trimmed(stored_text(value, As.TEXT)) for value in self.values[number - 1]]):
                yield Row(number, cells)


def parts(database: Database, location: Location, files: Sequence[File]) -> Iterator[Part]:
    for file in files:
        sheets = [sheet for sheet in _sheets(file, location.sheet) if sheet.top]
        tables = [sheet for sheet in sheets if sheet.is_table] or sheets
        if len(tables) > 1:
            raise InputError(
                f"{file.label} has data in the sheets {listed(repr(sheet.name) for sheet in tables)}. "
                "Name one with `--sheet` (in a spec, the `sheet:` key)."
            )
        if tables:
            yield SheetPart(database, location, file, tables[0])


class SheetPart(TextPart):
    def __init__(self, database: Database, location: Location, file: File, sheet: Sheet) -> None:
        super().__init__(database, location, [file])
        self.label = f"{file.label}, sheet '{sheet.name}'"
        header = sheet.top[0]
        require_names(f"{self.label}, row", header, sheet.top)
        self._sheet = sheet
        self._indexes = {name: n for n, name in enumerate(header.cells) if name}
        self._numbers, has_label = _data_rows(sheet, header)
        total = find_footer(list(sheet.rows(self._numbers[-10 * SAMPLED_ROWS :])), header)
        if total := total or (find_subtotal(sheet.rows(self._numbers)) if has_label else None):
            raise total_error(f"{self.label}, row {total.number}", total)
        self.describe([(name, self._sample(name)) for name in header.cells if name])

    def cells(self, fields: Mapping[str, Field]) -> exp.Select:
        rows = zip([""] * len(self._numbers), *map(self._column, fields.values()), strict=True)
        source = scan([write_rows(self.database.new_file(), rows)], len(fields) + 1, max_line_size=LONGEST_LINE)
        return select({key: column(f"cell_{n}") for n, key in enumerate(fields, 1)}, source)

    def find(self, field: Field, cell: str) -> str | None:
        letters, cells = _column_letters(self._indexes[field.column]), self._column(field)
        numbers = (number for number, own in zip(self._numbers, cells, strict=True) if own == cell)
        return next((f"{self.label}, cell {letters}{number}" for number in numbers), None)

    def _sample(self, name: str) -> list[str]:
        cells = filter(None, self._column(Field(name, As.NUMBER)))
        return list(islice((cell for cell in cells if not is_missing(cell)), SAMPLED_ROWS))

    def _column(self, field: Field) -> Iterator[str]:
        if field.column in self.partitions:
            return repeat(self.files[0].partitions[field.column] or "", len(self._numbers))
        rows, index, reading = self._sheet.values, self._indexes[field.column], field.reading
        values = (rows[number - 1][index] for number in self._numbers)
        return (value if isinstance(value, str) else stored_text(value, reading) for value in values)


def _data_rows(sheet: Sheet, header: Row) -> tuple[list[int], bool]:
    """The numbers of the rows that are not empty or repeats of the header, and whether any is labelled as a total."""
    index, name = header.first
    numbers, has_label = [], False
    for number in range(header.number + 1, len(sheet.values) + 1):
        value = sheet.values[number - 1][index]
        cell = trimmed(value) if isinstance(value, str) else "stored"
        if not cell or cell.lower() == name.lower():
            row = next(sheet.rows([number]), header)
            if row.repeats(header):
                continue
            cell = row.first[1]
        has_label = has_label or (isinstance(value, str) and bool(TOTAL_LABEL.search(cell)))
        numbers.append(number)
    return numbers, has_label


def _sheets(file: File, wanted: str | None) -> list[Sheet]:
    """The wanted sheet, or else those that are not hidden."""
    import python_calamine as calamine  # here, so that other formats do not wait for it

    try:
        _require_small(file)
        with file.path.open("rb") as stream, calamine.CalamineWorkbook.from_filelike(stream) as book:
            grids = [about for about in book.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet]
            names = [about.name for about in grids if about.visible == calamine.SheetVisibleEnum.Visible]
            if wanted is not None:
                names = [_sheet_named(file, wanted, [about.name for about in grids])]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [Sheet(sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets]
    except (calamine.CalamineError, *DAMAGED_ZIP) as error:
        raise InputError(
            f"{file.label} cannot be read as a workbook ({error}). Save it as .xlsx without a password, or as CSV."
        ) from None


def _require_small(file: File) -> None:
    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise InputError(
                    f"{file.label} unpacks to over {MOST_UNPACKED_BYTES // 2**30} GB, the most that is read. "
                    "Save the sheet as CSV."
                )
            require_few_cells(file.label, archive)


def _sheet_named(file: File, wanted: str, names: Sequence[str]) -> str:
    for name in names:
        if trimmed(name).casefold() == trimmed(wanted).casefold():
            return name
    raise InputError(f"{file.label} has no sheet '{wanted}'. {suggest(wanted, names)}")


def _column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (_column_letters(before - 1) if before else "") + chr(ord("A") + last)
