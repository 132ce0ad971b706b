"""A table or a query of a connection. Of a log with a stored time, only the dates that are read are fetched."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlglot import exp

from twyman.engines import adbc
from twyman.engines.cells.text import trimmed
from twyman.engines.database import Database
from twyman.engines.inputs.parts import Heading, Input, Part, naming
from twyman.engines.inputs.queried import one_query
from twyman.engines.inputs.stored import StoredPart
from twyman.engines.inputs.warehouses import KNOWN, Days, Warehouse
from twyman.errors import InputError
from twyman.query import dates
from twyman.query.dates import Span
from twyman.query.relation import Field, plain_name
from twyman.query.units import DAY
from twyman.spec.location import Location


class Streamed:
    """The Relation. A query that it has given keeps to the rows that had been fetched by then."""

    def __init__(self, database: Database, location: Location) -> None:
        assert location.connection
        key = location.connection.model_dump_json(), replace(location, label="", connection=None)
        if key not in database.streamed:
            database.streamed[key] = _Stream(database, location)
        self._database, self._location = database, location
        self._stream: _Stream = database.streamed[key]
        self._part = self._stream.part
        self._input = Input(database, location.label, [self._part])
        self.label, self.columns = location.label, self._input.columns

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        return self._holding(fields, None, Span()).read(fields)

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        return self._holding(fields, fields[time], span).read(fields)

    def tally(self, fields: Mapping[str, Field], cutoff: int) -> Counter[str]:
        fetched = self._holding(fields, fields["t"], Span(cutoff, cutoff))
        return Counter(dict(self._database.rows(dates.unread(fetched, fields, cutoff)))) + self._stream.left_behind()

    def _holding(self, fields: Mapping[str, Field], time: Field | None, span: Span) -> Input:
        with naming(self.label):
            if any(field.column in self._stream.others for field in fields.values()):  # it was not foreseen
                self._stream = Streamed(self._database, replace(self._location, mentioned=None))._stream
            self._stream.fetch(time.column if time else None, span)
        if self._part is not self._stream.part:
            self._part = self._stream.part
            self._input = Input(self._database, self.label, [self._part])
        return self._input


class _Stream:
    """The rows that have been fetched: none, those of one stretch of days, or all."""

    def __init__(self, database: Database, location: Location) -> None:
        self._database, self._location = database, location
        self.others: list[str] = []  # the columns that stay behind
        self._times: dict[str, Days] = {}  # the columns that can pick rows, until every row is here
        self._days: Days | None = None
        self._counts: dict[Days, Counter[str]] = {}
        with self._opened() as warehouse:
            if type(warehouse) is Warehouse and not (location.table and warehouse.dialect):
                self._hold(warehouse.whole())  # not every database takes every query as a subquery
                return
            schema = warehouse.schema()
            self._names = _mentioned(schema.names, location.mentioned) or schema.names
            self.others = [trimmed(name) for name in schema.names if name not in self._names]
            times = (warehouse.days(each) for each in schema if each.name in self._names)
            self._times = {trimmed(each.column): each for each in times if each}
            self._hold(warehouse.some(self._names, exp.convert(1).eq(0) if self._times else None))

    def fetch(self, column: str | None, span: Span) -> None:
        """Adds whatever is missing of a span of that column, or else of every row."""
        if not self._times:
            return
        held, wanted = self._days, None
        if column in self._times and (held is None or trimmed(held.column) == column):
            days = _whole_days(span)
            wanted = replace(self._times[column], span=days | held.span if held else days)
            if wanted == held:
                return
        with self._opened() as warehouse:
            self._hold(warehouse.some(self._names, warehouse.missing(wanted, held), self._rows if held else None))
        self._days, self._times = wanted, self._times if wanted else {}

    def left_behind(self) -> Counter[str]:
        """The database's own counts of the rows that were not fetched, as in `dates.unread`."""
        if self._days is None:
            return Counter()
        if self._days not in self._counts:
            with self._opened() as warehouse:
                early, late, untimed = warehouse.outside(self._days)
            self._counts[self._days] = Counter(total=early + late + untimed, late=late, untimed=untimed)
        return self._counts[self._days]

    def _hold(self, rows: StoredPart) -> None:
        self._rows = rows.source
        self.part: Part = _Narrowed(rows, self.others)

    @contextmanager
    def _opened(self) -> Iterator[Warehouse]:
        location, failure = self._location, f"{self._location.label} cannot be read"
        assert location.connection
        try:
            address = location.connection.resolved()
        except InputError as error:
            raise InputError(f"{failure}. {error}") from None
        dialect = adbc.dialect_of(address.driver)
        table = location.table and adbc.table_sql(location.table, dialect)
        rows = f"SELECT * FROM {table}" if table else one_query(location, dialect)
        with adbc.connected(address, location.folder, failure) as connection, connection.cursor() as cursor:
            if file := adbc.sqlite_file(address, location.folder):
                self._database.will_read(file)
            yield KNOWN.get(address.driver, Warehouse)(self._database, location, cursor, dialect, rows)


def _whole_days(span: Span) -> Span:
    """With a day to spare, so that neither the spec's time zone nor the database's matters."""
    return Span(
        None if span.start is None else (span.start // DAY - 1) * DAY,
        None if span.end is None else (span.end // DAY + 2) * DAY,
    ).writable


def _mentioned(names: Sequence[str], text: str | None) -> list[str]:
    """Those whose every word is in the spec, which may be more than it reads."""
    words = set(_words(text or ""))
    return [name for name in names if text is None or words.issuperset(_words(name))]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain_name(text))


@dataclass
class _Narrowed:
    """Knows the names of the columns that stayed behind."""

    found: StoredPart
    others: Sequence[str]
    sparse: bool = False

    @property
    def label(self) -> str:
        return self.found.label

    @property
    def headings(self) -> list[Heading]:
        return [*self.found.headings, *(Heading(name, None) for name in self.others)]

    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        return self.found.select(fields)
