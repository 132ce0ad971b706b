"""Formats whose cells are text: the fields that are asked for are loaded once, typed and checked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from sqlglot import exp

from twyman.engines.cells.looks import majority
from twyman.engines.cells.reader import CellReader, Hints
from twyman.engines.database import Database, QueryError
from twyman.engines.inputs.files import File
from twyman.engines.inputs.parts import Heading
from twyman.engines.trees import select, select_all, table
from twyman.errors import InputError
from twyman.query.relation import As, Field, Holds, plain_name
from twyman.spec.location import Location

SAMPLED_ROWS = 200

# How a spreadsheet saves a whole number of twelve digits or more.
ROUNDED = re.compile(r"[0-9](?:[.,][0-9]{1,5})?E\+[1-9][0-9]")

_Result = TypeVar("_Result")


def rounded_error(place: str, cell: str) -> InputError:
    return InputError(
        f"{place}: {cell!r} has lost its last digits, as when a spreadsheet saves a long id or time. "
        "Use the original export, or import this column as text."
    )


class TextPart(ABC):
    sparse = False

    def __init__(self, database: Database, location: Location, files: Sequence[File]) -> None:
        self.label = files[0].label
        self.headings: list[Heading] = []
        self.hints = Hints()
        self.database = database
        self.location = location
        self.files = files
        self.partitions: list[str] = []
        self._samples: dict[str, Sequence[str]] = {}

    @abstractmethod
    def cells(self, fields: Mapping[str, Field]) -> exp.Select:
        """A column of text for each field."""

    @abstractmethod
    def find(self, field: Field, cell: str) -> str | None:
        """The file and line where the cell first occurs."""

    def recover(self, error: QueryError) -> bool:
        """After a scan has failed: refuse the input by line, or say whether a new scan may succeed."""
        return False

    def describe(self, samples: Sequence[tuple[str, Sequence[str]]], delimiter: str | None = None) -> None:
        """Set the headings from some cells of each column, and from the names of the folders."""
        taken = {plain_name(name) for name, _ in samples}
        self.partitions = [key for key in self.files[0].partitions if plain_name(key) not in taken]
        samples = [*samples, *((key, [file.partitions[key] or "" for file in self.files]) for key in self.partitions)]
        self._samples = dict(samples)
        self.headings = [Heading(name, majority(cells)) for name, cells in samples]
        columns = zip(self.headings, samples, strict=True)
        spelled = {
            cell for heading, (_, cells) in columns if heading.holds in (Holds.NUMBER, Holds.TIME) for cell in cells
        }
        self.hints = Hints([cell.strip() for cell in spelled], delimiter)

    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        for field in fields.values():
            self._refuse_rounded(field)
        reader = CellReader(
            self.database, self.location, fields, lambda key, cell: self._locate(fields[key], cell), self.hints
        )
        name = self.database.new_name("rows")
        if not (reader.may_be_plain and self._load_plainly(name, reader)):
            self._load_carefully(name, reader)
        return select_all(table(name))

    def scanning(self, scan: Callable[[], _Result]) -> _Result:
        while True:
            try:
                return scan()
            except QueryError as error:
                if not self.recover(error):
                    raise

    def _refuse_rounded(self, field: Field) -> None:
        """Rounding makes one id of many, and one time of many days."""
        cells = self._samples[field.column] if field.reading in (As.TEXT, As.INSTANT, As.CLOCK) else ()
        if cell := next(filter(ROUNDED.fullmatch, cells), None):
            raise rounded_error(f"{self._locate(field, cell)}, column '{field.column}'", cell)

    def _load_plainly(self, name: str, reader: CellReader) -> bool:
        """One pass, which stops at the first cell or line that needs more thought."""
        with suppress(QueryError):
            values = {key: reader.plain(key) for key in reader.fields}
            self.database.load(name, select(values, self.cells(reader.fields)))
            return True
        return False

    def _load_carefully(self, name: str, reader: CellReader) -> None:
        cells = self.database.new_name("cells")
        self.scanning(lambda: self.database.load(cells, self.cells(reader.fields)))
        try:
            with reader.explaining():
                self.database.load(name, select(reader.readings(table(cells)), table(cells)))
        finally:
            self.database.drop(cells)

    def _locate(self, field: Field, cell: str) -> str:
        if field.column in self.partitions:
            return next(file.label for file in self.files if file.partitions[field.column] == cell)
        return self.find(field, cell) or self.label
