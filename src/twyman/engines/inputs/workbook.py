"""Sheets of Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from twyman.engines.cells.text import is_missing, stored_text, trimmed
from twyman.engines.database import Database
from twyman.engines.inputs.delimited import scan, write_rows
from twyman.engines.inputs.files import LONGEST_LINE, File
from twyman.engines.inputs.grid import Row, find_footer, find_header, footer_error
from twyman.engines.inputs.parts import Part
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
    rows: Sequence[Row]  # from the header down

    @property
    def is_table(self) -> bool:
        return len(self.rows) > 1 and self.rows[0].filled > 1


def parts(database: Database, location: Location, files: Sequence[File]) -> Iterator[Part]:
    for file in files:
        sheets = [sheet for sheet in _sheets(file, location.sheet) if sheet.rows]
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
        header = sheet.rows[0]
        self._values = sheet.values
        self._rows = [row for row in sheet.rows[1:] if not row.repeats(header)]
        self._indexes = {name: n for n, name in enumerate(header.cells) if name}
        if footer := find_footer(self._rows, header):
            raise footer_error(f"{self.label}, row {footer.number}", footer)
        self.describe([(name, self._sample(name)) for name in header.cells if name])

    def cells(self, fields: Mapping[str, Field]) -> exp.Select:
        rows = (["", *(self._cell(row, field) for field in fields.values())] for row in self._rows)
        source = scan([write_rows(self.database.new_file(), rows)], len(fields) + 1, max_line_size=LONGEST_LINE)
        return select({key: column(f"cell_{n}") for n, key in enumerate(fields, 1)}, source)

    def find(self, field: Field, cell: str) -> str | None:
        letters = _column_letters(self._indexes[field.column])
        places = (f"{self.label}, cell {letters}{row.number}" for row in self._rows if self._cell(row, field) == cell)
        return next(places, None)

    def _sample(self, name: str) -> list[str]:
        cells = (self._cell(row, Field(name, As.NUMBER)) for row in self._rows)
        return list(islice((cell for cell in cells if not is_missing(cell)), SAMPLED_ROWS))

    def _cell(self, row: Row, field: Field) -> str:
        if field.column in self.partitions:
            return self.files[0].partitions[field.column] or ""
        return stored_text(self._values[row.number - 1][self._indexes[field.column]], field.reading)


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
            return [_sheet(sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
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


def _sheet_named(file: File, wanted: str, names: Sequence[str]) -> str:
    for name in names:
        if trimmed(name).casefold() == trimmed(wanted).casefold():
            return name
    raise InputError(f"{file.label} has no sheet '{wanted}'. {suggest(wanted, names)}")


def _sheet(name: str, values: Sequence[Sequence[object]]) -> Sheet:
    texts = ([trimmed(stored_text(value, As.TEXT)) for value in row] for row in values)
    rows = [Row(number, cells) for number, cells in enumerate(texts, 1) if any(cells)]
    return Sheet(name, values, rows[find_header(rows[:SAMPLED_ROWS]) :])


def _column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (_column_letters(before - 1) if before else "") + chr(ord("A") + last)
