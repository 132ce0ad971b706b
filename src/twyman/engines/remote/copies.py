"""Inputs that the engine cannot read faithfully: DuckDB reads them here, and the engine gets the typed columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from twyman.engines import inputs
from twyman.engines.database import Database
from twyman.engines.inputs.parts import naming
from twyman.engines.remote.native import IN_ORDER
from twyman.query import dates, sql
from twyman.query.dates import Span
from twyman.query.relation import Field
from twyman.spec.location import Location

_PLACE = "place0"


class _Loaded(NamedTuple):
    table: exp.Expr
    keys: dict[Field, str]
    time: Field | None  # None if it has every row
    span: Span

    def holds(self, fields: Iterable[Field], time: Field | None, span: Span) -> bool:
        return self.keys.keys() >= set(fields) and self.time in (None, time) and self.span.covers(span)


class Copy:
    def __init__(self, database: Database, location: Location, load: Callable[[str, Path], exp.Expr]) -> None:
        """`load` takes a label and a Parquet file, and gives the table that then holds its rows."""
        self._database = database
        self._local = inputs.attach(database, location)
        self._load = load
        self._tables: list[_Loaded] = []
        self.label = self._local.label
        self.columns = self._local.columns

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        return self._read(fields, None, Span())

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        """A file is copied once and whole, since the engine counts its rows."""
        return self._read(fields, fields[time], span) if isinstance(self._local, dates.Distant) else self.read(fields)

    def tally(self, fields: Mapping[str, Field], cutoff: int) -> Counter[str] | None:
        return dates.tally(self._local, fields, cutoff)

    def _read(self, fields: Mapping[str, Field], time: Field | None, span: Span) -> exp.Query:
        wanted = list(dict.fromkeys(fields.values()))
        loaded = next((each for each in self._tables if each.holds(wanted, time, span)), None)
        table, keys, *_ = loaded or self._loaded(wanted, time, span)
        values = {name: sql.col(keys[field]) for name, field in fields.items()}
        query = sql.select(values, table)
        query.meta[IN_ORDER] = sql.select(values | sql.cols([_PLACE]), table)
        return query

    def _loaded(self, fields: Sequence[Field], time: Field | None, span: Span) -> _Loaded:
        keys = {field: f"field{number}" for number, field in enumerate(fields)}
        named = {key: field for field, key in keys.items()}
        rows = dates.during(self._local, named, span, keys[time]) if time else self._local.read(named)
        numbered = sql.select(sql.cols(keys.values()) | {_PLACE: sql.over(exp.RowNumber())}, rows)
        file = self._database.new_file()
        as_parquet = exp.CopyParameter(this=exp.var("FORMAT"), expression=exp.var("parquet"))
        export = exp.Copy(this=exp.Subquery(this=numbered), kind=False, files=[sql.lit(str(file))], params=[as_parquet])
        with naming(self.label):
            self._database.rows(export)  # type: ignore[arg-type]
        self._tables.append(_Loaded(self._load(self.label, file), keys, time, span))
        file.unlink()
        return self._tables[-1]
