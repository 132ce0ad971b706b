"""How to ask each database for its columns, so that every value arrives as it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from twyman.engines.database import BATCH_ROWS, Database
from twyman.engines.inputs import batches
from twyman.engines.inputs.stored import NUMBER_TEXT, Stored, StoredPart
from twyman.engines.trees import call, cast, column, select
from twyman.query import sql
from twyman.query.dates import Span
from twyman.query.relation import Holds
from twyman.spec.location import Location

_NATIVE = ("smallint", "integer", "bigint", "real", "double precision", "boolean", "text", "character varying")
_TIMES = ("date", "timestamp without time zone", "timestamp with time zone")
_EXACT = ("numeric", "money")
_CLASSES = ("integer", "real", "text")
_ROWS = "twyman_rows"


@dataclass(frozen=True)
class Days:
    """Some dates of a column that is stored as a time."""

    column: str
    type: str
    span: Span

    def tests(self, span: Span) -> list[exp.Expr]:
        """On the bare column, where an index or a partition can answer. Only our own dates are written."""

        def typed(midnight: exp.Expr) -> exp.Expr:
            return cast(sql.lit(midnight.name[:10] if self.type == "DATE" else midnight.name), self.type)

        return span.on_stored(_column(self.column), typed, None if self.type == "TIMESTAMPTZ" else "UTC")


@dataclass
class Warehouse:
    """Any database. `rows` is a user's SELECT, which stays text: to parse and write it again could change it."""

    database: Database
    location: Location
    cursor: Any
    dialect: str | None
    rows: str

    def whole(self) -> StoredPart:
        return batches.part(self.database, self.location, self._reader(self.rows))

    def schema(self) -> Any:
        return self._reader(self._over([exp.Star()], where=exp.convert(1).eq(0))).read_all().schema

    def days(self, field: Any) -> Days | None:
        """Text and numbers may spell a time in many ways, so a database cannot be asked to compare them."""
        import pyarrow as pa

        if pa.types.is_timestamp(field.type):
            return Days(field.name, "TIMESTAMPTZ" if field.type.tz else "TIMESTAMP", Span())
        return Days(field.name, "DATE", Span()) if pa.types.is_date(field.type) else None

    def some(self, names: Sequence[str], where: exp.Expr | None, earlier: exp.Expr | None = None) -> StoredPart:
        """These columns of the rows that pass a test, after the `source` of an earlier part."""
        source, values = self._landed(self._over([*map(_column, names)], where), earlier)
        return batches.stored_part(self.database, self.location, source, names, values)

    def missing(self, wanted: Days | None, held: Days | None) -> exp.Expr | None:
        """A test for the rows that are wanted, where None is all, and are not held."""
        tests = [self._within(wanted, wanted.span)] if wanted else []
        if held:
            sides = [self._within(held, side) for side in _beyond(held.span) if side]
            tests.append(sql.any_of(sides if wanted else [*sides, exp.not_(self._is_timed(held))]))
        return sql.all_of(tests) if tests else None

    def outside(self, days: Days) -> list[int]:
        """How many rows come before these days, come after them, and have no time."""
        sides = [self._within(days, side) if side else exp.convert(1).eq(0) for side in _beyond(days.span)]
        tests = [*sides, exp.not_(self._is_timed(days))]
        counts = [sql.count_if(test).as_(f"n{number}") for number, test in enumerate(tests)]
        return [int(each[0].as_py()) for each in self._reader(self._over(counts)).read_all().columns]

    def _within(self, days: Days, span: Span) -> exp.Expr:
        return sql.all_of([*days.tests(span), self._is_timed(days)])

    def _is_timed(self, days: Days) -> exp.Expr:
        return sql.not_null(_column(days.column))

    def _landed(self, query: str, earlier: exp.Expr | None) -> tuple[exp.Expr, list[exp.Expr]]:
        source, values = batches.landed(self.database, self.location, self._reader(query))
        if earlier is None:
            return source, values
        names = [*(each.name for each in values), "rowid"]
        both = [select({name: column(name) for name in names}, each.copy()) for each in (earlier, source)]
        return exp.Subquery(this=sql.union_all(both)), values

    def _reader(self, query: str) -> Any:
        self.cursor.execute(query)
        return self.cursor.fetch_record_batch()

    def _over(self, values: Sequence[exp.Expr], where: exp.Expr | None = None) -> str:
        return exp.select(*values).from_(self._subquery()).where(where).sql(self.dialect)

    def _subquery(self) -> exp.Expr:
        """On a line of its own, since it may end in a comment."""
        return exp.Subquery(this=exp.Var(this=f"{self.rows}\n"), alias=exp.TableAlias(this=exp.to_identifier(_ROWS)))


class Postgres(Warehouse):
    """The driver hands over a UUID or an extension's type as bytes, and a numeric as text."""

    def some(self, names: Sequence[str], where: exp.Expr | None, earlier: exp.Expr | None = None) -> StoredPart:
        types = self._types(names)
        asked = [_as_sent(_column(name), kind) for name, kind in zip(names, types, strict=True)]
        source, values = self._landed(self._over(asked, where), earlier)
        found = batches.stored_part(self.database, self.location, source, names, values)
        typed = zip(found.columns, types, strict=True)
        return replace(found, columns=[self._decimal(source, each) if kind in _EXACT else each for each, kind in typed])

    def _is_timed(self, days: Days) -> exp.Expr:
        return sql.coalesce(call("isfinite", _column(days.column)), exp.false())

    def _types(self, names: Sequence[str]) -> list[str]:
        """Of a row of NULLs, which reads nothing. Beside a NULL, a domain has the type that it is made of."""
        types = [cast(call("pg_typeof", call("coalesce", _column(name), None)), "TEXT") for name in names]
        one = exp.select(exp.convert(1)).subquery("one")
        query = exp.select(*types).from_(one).join(self._subquery(), on=exp.false(), join_type="left")
        return [each[0].as_py() for each in self._reader(query.sql(self.dialect)).read_all().columns]

    def _decimal(self, source: exp.Expr, sent: Stored) -> Stored:
        """As a decimal in Parquet, whose text keeps every digit and has the same places throughout a column."""
        whole, fraction = (call("split_part", sent.value.copy(), ".", n) for n in (1, 2))
        [(places,)] = self.database.rows(select({"n": call("max", call("length", fraction.copy()))}, source.copy()))
        has_fraction = call("rtrim", fraction.copy(), "0").neq("")
        padded = call("concat", whole.copy(), ".", call("rpad", fraction, places or 0, "0"))
        text = sql.case((has_fraction, padded), otherwise=call("nullif", whole, "NaN"))
        return Stored(sent.name, cast(sent.value, "DOUBLE"), "double", Holds.NUMBER, text)


class Sqlite(Warehouse):
    """A column may hold anything, and the driver fixes its type by the first batch.

    So each comes as three, of its integers, its reals and its text, after a first row that shows the driver the types.
    """

    def days(self, field: Any) -> None:
        """It has no type for times, whatever a column is declared as."""

    def some(self, names: Sequence[str], where: exp.Expr | None, earlier: exp.Expr | None = None) -> StoredPart:
        assert where is earlier is None
        self.cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_ROWS)})
        first = exp.select(*(exp.convert(value) for _ in names for value in (0, 0.5, "")))
        asked = [each for name in names for each in _by_class(name)]
        source, values = batches.landed(
            self.database, self.location, _after_first(self._reader(f"{first.sql()} UNION ALL {self._over(asked)}"))
        )
        counts = {str(n): call("count", value.copy()) for n, value in enumerate(values)}
        [counted] = self.database.rows(select(counts, source.copy()))
        merged = [self._merged(values[n : n + 3], counted[n : n + 3]) for n in range(0, len(values), 3)]
        return batches.stored_part(self.database, self.location, source, names, merged)

    def _merged(self, values: Sequence[exp.Expr], counts: Sequence[int]) -> exp.Expr:
        integer, real, text = values
        if counts[2] or not any(counts):
            return call("coalesce", text, cast(integer, "VARCHAR"), self.database.call(NUMBER_TEXT, real))
        return exp.Coalesce(this=real, expressions=[integer]) if counts[1] else integer


def _column(name: str) -> exp.Expr:
    return exp.column(exp.to_identifier(name, quoted=True), table=_ROWS)


def _beyond(span: Span) -> list[Span | None]:
    """What is before it and what is after it."""
    return [None if span.start is None else Span(end=span.start), None if span.end is None else Span(span.end)]


def _as_sent(value: exp.Expr, kind: str) -> exp.Expr:
    if kind in _TIMES:  # the driver turns 'infinity' into some other time
        return exp.case().when(call("isfinite", value.copy()), value)
    if kind in _EXACT:
        value = exp.cast(value, exp.DataType.Type.DECIMAL)
    return value if kind in _NATIVE else cast(value, "TEXT")


def _by_class(name: str) -> list[exp.Expr]:
    value = _column(name)
    integer, real, text = (exp.case(call("typeof", value.copy())).when(exp.convert(kind), value) for kind in _CLASSES)
    return [integer, real, text.when(exp.convert("blob"), call("lower", call("hex", value.copy())))]


def _after_first(reader: Any) -> Any:
    import pyarrow as pa

    rest = (batch if number else batch.slice(1) for number, batch in enumerate(reader))
    return pa.RecordBatchReader.from_batches(reader.schema, rest)


KNOWN: dict[str, type[Warehouse]] = {"postgresql": Postgres, "sqlite": Sqlite}
