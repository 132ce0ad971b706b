"""How to ask each database for its columns, so that every value arrives as it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from twyman.engines.database import BATCH_ROWS, Database
from twyman.engines.inputs import batches
from twyman.engines.inputs.stored import NUMBER_TEXT, StoredPart
from twyman.engines.trees import call, cast, select
from twyman.spec.location import Location

_NATIVE = ("smallint", "integer", "bigint", "real", "double precision", "boolean", "text", "character varying")
_TIMES = ("date", "timestamp without time zone", "timestamp with time zone")
_EXACT = ("numeric", "money")
_CLASSES = ("integer", "real", "text")
_ROWS = "twyman_rows"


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

    def names(self) -> list[str]:
        return list(self._reader(self._over([exp.Star()], where=exp.convert(1).eq(0))).read_all().schema.names)

    def some(self, names: Sequence[str]) -> StoredPart:
        return batches.part(self.database, self.location, self._reader(self._over([*map(_column, names)])))

    def _reader(self, sql: str) -> Any:
        self.cursor.execute(sql)
        return self.cursor.fetch_record_batch()

    def _over(self, values: Sequence[exp.Expr], where: exp.Expr | None = None) -> str:
        return exp.select(*values).from_(self._subquery()).where(where).sql(self.dialect)

    def _subquery(self) -> exp.Expr:
        """On a line of its own, since it may end in a comment."""
        return exp.Subquery(this=exp.Var(this=f"{self.rows}\n"), alias=exp.TableAlias(this=exp.to_identifier(_ROWS)))


class Postgres(Warehouse):
    """The driver hands over a UUID or an extension's type as bytes, and a numeric as text."""

    def some(self, names: Sequence[str]) -> StoredPart:
        types = self._types(names)
        asked = [_as_sent(_column(name), kind) for name, kind in zip(names, types, strict=True)]
        source, values = batches.landed(self.database, self.location, self._reader(self._over(asked)))
        values = [self._number(source, v) if kind in _EXACT else v for v, kind in zip(values, types, strict=True)]
        return batches.stored_part(self.database, self.location, source, names, values)

    def _types(self, names: Sequence[str]) -> list[str]:
        """Of a row of NULLs, which reads nothing. Beside a NULL, a domain has the type that it is made of."""
        types = [cast(call("pg_typeof", call("coalesce", _column(name), None)), "TEXT") for name in names]
        one = exp.select(exp.convert(1)).subquery("one")
        query = exp.select(*types).from_(one).join(self._subquery(), on=exp.false(), join_type="left")
        return [each[0].as_py() for each in self._reader(query.sql(self.dialect)).read_all().columns]

    def _number(self, source: exp.Expr, text: exp.Expr) -> exp.Expr:
        """Whole numbers may be ids, which must keep every digit."""
        tests = {
            "whole": call("bool_and", call("regexp_full_match", text.copy(), r"-?\d{1,38}(\.0*)?")),
            "digits": call("max", call("length", call("split_part", text.copy(), ".", 1))),
        }
        [(is_whole, digits)] = self.database.rows(select(tests, source.copy()))
        if not is_whole:
            return cast(text, "DOUBLE")
        return cast(call("split_part", text, ".", 1), "BIGINT" if digits <= 18 else "HUGEINT")


class Sqlite(Warehouse):
    """A column may hold anything, and the driver fixes its type by the first batch.

    So each comes as three, of its integers, its reals and its text, after a first row that shows the driver the types.
    """

    def some(self, names: Sequence[str]) -> StoredPart:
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
