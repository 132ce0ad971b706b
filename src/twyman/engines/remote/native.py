"""Rows that the engine holds or reads itself, as a relation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from twyman.engines.inputs.parts import Heading, as_spelled, merged_columns
from twyman.engines.remote import cells
from twyman.engines.remote.dialect import Dialect
from twyman.engines.remote.kinds import NUMBERS, Kind
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.dates import Span
from twyman.query.relation import As, Field, Holds
from twyman.spec.location import Location

# In the `meta` of a relation's query: a query with `place0`, `place1`, ... as well, which put its rows in order.
IN_ORDER = "in order"

_TIMES = (Kind.DATE, Kind.CLOCK, Kind.INSTANT)
_HOLDS = {
    Kind.TEXT: Holds.TEXT,
    Kind.INTEGER: Holds.INTEGER,
    Kind.FLOAT: Holds.NUMBER,
    Kind.DECIMAL: Holds.NUMBER,
    Kind.BOOLEAN: Holds.BOOLEAN,
    **dict.fromkeys(_TIMES, Holds.TIME),
}
_WANTED = {
    As.INTEGER: "a whole number",
    As.NUMBER: "a plain number, such as 1234.5",
    As.BOOLEAN: "true or false",
    **dict.fromkeys((As.INSTANT, As.CLOCK), "a time such as 2026-03-02 14:30:00, or a count of seconds since 1970"),
}
_SHOWN_CHARACTERS = 60
_REFUSAL = re.compile(r"twyman refuses <<(.*?`query`\.)>>", re.DOTALL)


@dataclass(frozen=True)
class Leaf:
    """A column, or a field of one."""

    name: str
    value: exp.Expr
    kind: Kind
    looks: Holds | None = None  # what text holds, where its store says
    padded: exp.Expr | None = None  # with the places of the longest, where each decimal has its own

    @property
    def holds(self) -> Holds | None:
        """A file in which the column is all NULL says nothing of the others."""
        return None if isinstance(self.value, exp.Null) else self.looks or _HOLDS.get(self.kind, Holds.OTHER)


@dataclass(frozen=True)
class Rows:
    """A table, or files with one schema."""

    label: str
    source: exp.Expr
    leaves: Sequence[Leaf]
    order: Sequence[exp.Expr] = ()  # none, if a scan keeps it
    sparse: bool = False

    @property
    def headings(self) -> list[Heading]:
        return [Heading(leaf.name, leaf.holds) for leaf in self.leaves]


class Native:
    def __init__(self, dialect: Dialect, location: Location, parts: Sequence[Rows]) -> None:
        self.label = location.label
        self.columns = merged_columns(parts)
        self._dialect = dialect
        self._location = location
        self._parts = parts

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        return self.read_near(fields, "", Span())

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        """The span is tested on the stored column, where an index, a partition or a file's statistics can answer."""
        plain, ordered = [], []
        for number, part in enumerate(self._parts):
            leaves, values = {leaf.name: leaf for leaf in part.leaves}, {}
            near: list[exp.Expr] = []
            for key, wanted in fields.items():
                own = as_spelled(part, {wanted: key}).get(key)
                values[key] = self._reading(part, leaves[own.column], own.reading) if own else exp.Null()
                if own and key == time:
                    near = self._within(leaves[own.column], span)
            places = {f"place{n}": key for n, key in enumerate([sql.lit(number), *part.order])}
            plain.append(sql.select(values, part.source, where=near))
            ordered.append(sql.select(values | places, part.source, where=near))
        query = sql.union_all(plain)
        query.meta[IN_ORDER] = sql.union_all(ordered)
        return query

    def _within(self, leaf: Leaf, span: Span) -> list[exp.Expr]:
        if leaf.kind is Kind.INSTANT:
            return span.on_stored(leaf.value, partial(self._dialect.form, "written instant"), None)
        as_clock = partial(self._dialect.form, "as clock")
        return span.on_stored(leaf.value, as_clock, self._location.timezone) if leaf.kind in _TIMES else []

    def _reading(self, part: Rows, leaf: Leaf, reading: As) -> exp.Expr:
        dialect, value, kind, zone = self._dialect, leaf.value, leaf.kind, self._location.timezone
        wants_time = reading in (As.INSTANT, As.CLOCK)
        if reading is As.TEXT:
            return cells.stored_text(dialect, value, kind, leaf.padded)
        if kind not in _HOLDS or (kind in _TIMES and not wants_time):
            raise InputError(
                f"{part.label}, column '{leaf.name}': its type cannot be read as "
                f"{'a time' if wants_time else 'a number'}. Convert it, or name another column."
            )
        if kind in (Kind.DATE, Kind.CLOCK):
            clock = dialect.form("as clock", value)
            return clock if reading is As.CLOCK else cells.from_clock(dialect, clock, zone)
        if (kind, reading) in ((Kind.BOOLEAN, As.BOOLEAN), (Kind.INTEGER, As.INTEGER)):
            return value if kind is Kind.BOOLEAN else sql.cast(value, "bigint")
        if reading is As.NUMBER and kind is not Kind.TEXT:
            return sql.cast(sql.cast(value, "int") if kind is Kind.BOOLEAN else value, "double")
        found = dialect.form("count", value) if kind is Kind.INSTANT else self._parsed(part, leaf, reading)
        return cells.clock(dialect, found, zone) if reading is As.CLOCK else found

    def _parsed(self, part: Rows, leaf: Leaf, reading: As) -> exp.Expr:
        """A cell that is neither readable nor missing stops the query that meets it."""
        dialect, text = self._dialect, cells.stored_text(self._dialect, leaf.value, leaf.kind)
        is_number = leaf.kind in NUMBERS
        number = sql.cast(leaf.value, "double") if is_number else cells.number(dialect, text, self._location.decimal)
        whole = sql.cast(sql.cast(text, "decimal(38, 0)"), "bigint")
        if reading is As.NUMBER:
            value, to = number, "double"
        elif reading is As.BOOLEAN:
            value, to = cells.truth(text, number), "boolean"
        elif reading is As.INTEGER:
            value, to = sql.case((number.eq(exp.Floor(this=number)), whole)), "bigint"
        else:
            value, to = cells.counted(dialect, number, whole), "bigint"
            if not is_number:
                value = sql.coalesce(cells.instant(dialect, cells.trimmed(text), self._location.timezone), value)
        shown = exp.Left(this=text, expression=sql.lit(_SHOWN_CHARACTERS))
        problem = f"' is not {_WANTED[reading]}. Correct it, or convert the column in a `query`.>>"
        place = f"twyman refuses <<{part.label}, column '{leaf.name}': '"
        failure = dialect.form("fail", exp.Concat(expressions=[sql.lit(place), shown, sql.lit(problem)]))
        # A time of 0 is what programs write for no time.
        is_cell = exp.Not(this=sql.any_of([cells.is_missing(text), text.eq("0")]))
        refusal = sql.cast(sql.case((is_cell, failure)), "int")
        return sql.coalesce(value, sql.cast(refusal, to))


def refused_cell(message: str) -> str | None:
    """What an engine's error says of a cell that could not be read."""
    found = _REFUSAL.search(message)
    return found[1] if found else None
