"""Columns that have a stored type, read in place by a projection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast as typed

from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from twyman.engines.cells import times
from twyman.engines.cells.reader import CellReader
from twyman.engines.cells.text import trimmed
from twyman.engines.database import Database, Macro, QueryError
from twyman.engines.inputs.parts import Heading
from twyman.engines.trees import call, cast, column, select
from twyman.errors import InputError
from twyman.query.relation import As, Field, Holds
from twyman.spec.location import Location

FOLDER_NAME = "folder name"  # the type of a partition's value: text, whatever it holds

_FRACTIONAL = ("float", "double", "decimal")
_CLOCKS = ("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns")
_HOLDS: dict[str, Holds | None] = {
    **dict.fromkeys(("varchar", "enum", "uuid", "blob"), Holds.TEXT),
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"), Holds.INTEGER),
    **dict.fromkeys((*_FRACTIONAL, "ubigint", "hugeint", "uhugeint"), Holds.NUMBER),  # these may not fit a BIGINT
    "boolean": Holds.BOOLEAN,
    "date": Holds.TIME,
    "null": None,
}

# DuckDB alone writes .50 for a decimal that has no room for units.
NUMBER_TEXT = Macro(
    "number_text",
    "n",
    r"""CASE WHEN n = trunc(n) AND abs(n) < 1e38 THEN coalesce(try_cast(n AS BIGINT)::VARCHAR, n::HUGEINT::VARCHAR)
  WHEN NOT isnan(n) THEN regexp_replace(n::VARCHAR, '^(-?)[.]', '\10.') END""",
)


@dataclass(frozen=True)
class Stored:
    """One column."""

    name: str
    value: exp.Expr
    type: str  # DuckDB's name for it, in lower case and without parameters
    holds: Holds | None
    text: exp.Expr | None = None  # where `value` has lost digits


def flattened(name: str, value: exp.Expr, sql_type: DuckDBPyType) -> Iterator[Stored]:
    """The column or, for a struct, its leaves."""
    kind = sql_type.id.strip('"')
    if kind == "struct":
        for child, child_type in sql_type.children:
            member = call("struct_extract", value.copy(), child)
            yield from flattened(f"{trimmed(name)}.{trimmed(child)}", member, typed(DuckDBPyType, child_type))
    else:
        holds = Holds.TIME if kind.startswith("timestamp") else _HOLDS.get(kind, Holds.OTHER)
        yield Stored(trimmed(name), value, kind, holds)


@dataclass
class StoredPart:
    database: Database
    location: Location
    labels: Sequence[str]  # of its files
    source: exp.Expr
    columns: Sequence[Stored]
    position: tuple[exp.Expr, exp.Expr]  # of a row: its file and its number, both from 0
    sparse: bool = False

    @property
    def label(self) -> str:
        return self.labels[0]

    @property
    def headings(self) -> list[Heading]:
        zone = self.location.timezone
        return [Heading(each.name, each.holds, zone if each.type in _CLOCKS else None) for each in self.columns]

    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        by_name = {stored.name: stored for stored in self.columns}
        direct = {key: self._direct(by_name[field.column], field.reading) for key, field in fields.items()}
        values = {key: direct[key] or self._text(by_name[field.column]) for key, field in fields.items()}
        rows = select(values, self.source.copy())
        if all(direct.values()):
            return rows
        reader = CellReader(self.database, self.location, fields, lambda key, cell: self._locate(values[key], cell))
        return select({key: column(key) if direct[key] else self._parsed(reader, key, rows) for key in fields}, rows)

    def _direct(self, stored: Stored, reading: As) -> exp.Expr | None:
        """The reading, where the stored type settles it. Anything else is read as its text."""
        value = stored.value.copy()
        if reading is As.TEXT:
            return self._text(stored)
        if stored.type == FOLDER_NAME:
            return None
        if stored.holds is Holds.OTHER or (stored.holds is Holds.TIME and reading not in (As.INSTANT, As.CLOCK)):
            raise InputError(
                f"{self.label}, column '{stored.name}': its type is {stored.type}, which cannot be read as "
                f"{'a time' if reading in (As.INSTANT, As.CLOCK) else 'a number'}. Convert it, or name another column."
            )
        if reading is As.INTEGER and stored.holds is Holds.INTEGER:
            return value if stored.type == "bigint" else cast(value, "BIGINT")
        if reading is As.NUMBER and stored.holds is not Holds.TEXT:
            return value if stored.type == "double" else cast(value, "DOUBLE")
        if reading is As.BOOLEAN and stored.holds is Holds.BOOLEAN:
            return value
        return self._time(stored, reading) if reading in (As.INSTANT, As.CLOCK) else None

    def _text(self, stored: Stored) -> exp.Expr:
        if stored.text:
            return stored.text.copy()
        value = stored.value.copy()
        if stored.type in _FRACTIONAL:
            return self.database.call(NUMBER_TEXT, value)
        return value if stored.type == "varchar" else cast(value, "VARCHAR")

    def _time(self, stored: Stored, reading: As) -> exp.Expr | None:
        value, zone = stored.value.copy(), self.location.timezone
        if stored.holds is not Holds.TIME:
            instant = self._counted_instant(stored) if stored.holds is Holds.INTEGER else None
        elif stored.type == "timestamp with time zone":
            instant = call("epoch_us", value)
        elif stored.type == "timestamptz_ns":
            instant = call("epoch_us", cast(value, "TIMESTAMPTZ"))
        else:
            clock = value if stored.type == "timestamp" else cast(value, "TIMESTAMP")
            if reading is As.CLOCK:
                return clock
            instant = call("epoch_us", clock) if zone == "UTC" else self.database.call(times.FROM_CLOCK, clock, zone)
        return self.database.call(times.TO_CLOCK, instant, zone) if instant and reading is As.CLOCK else instant

    def _counted_instant(self, stored: Stored) -> exp.Expr | None:
        """One multiplication, if all of the column counts from 1970 in one unit."""
        ends = {end: call(end, stored.value.copy()) for end in ("min", "max")}
        [(low, high)] = self.database.rows(select(ends, self.source.copy()))
        if low is None or low in times.PACKED_CLOCKS:
            return None
        value = cast(stored.value.copy(), "BIGINT")
        microseconds = {1: value * 10**6, 10**3: value * 10**3, 10**6: value, 10**9: call("divide", value, 10**3)}
        fits = (unit for unit in microseconds if all(end // unit in times.EPOCH_SECONDS for end in (low, high)))
        return microseconds.get(next(fits, 0))

    def _parsed(self, reader: CellReader, key: str, rows: exp.Select) -> exp.Expr:
        """The reading of a column of text, which one scan checks now so that no later query fails."""
        if reader.may_be_plain:
            try:
                return self._checked(reader.plain(key), rows)
            except QueryError:
                pass
        with reader.explaining():
            return self._checked(reader.careful(key, rows), rows)

    def _checked(self, value: exp.Expr, rows: exp.Select) -> exp.Expr:
        self.database.rows(select({"largest": call("max", value.copy())}, rows.copy()))
        return value

    def _locate(self, text: exp.Expr, cell: str) -> str:
        file, row = (expression.copy() for expression in self.position)
        cells = select({"file": file, "row": row, "cell": text.copy()}, self.source.copy())
        matches = select({"file": column("file"), "row": column("row")}, cells).where(column("cell").eq(cell))
        found = self.database.rows(matches.order_by(column("file"), column("row")).limit(1))
        return f"{self.labels[found[0][0]]}, row {found[0][1] + 1}" if found else self.label
