"""Inputs that the engine cannot read faithfully: DuckDB reads them here, and the engine gets the typed columns."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sqlglot import exp

from twyman.engines import inputs
from twyman.engines.database import Database
from twyman.engines.inputs.parts import naming
from twyman.engines.remote.native import IN_ORDER
from twyman.query import sql
from twyman.query.relation import Field
from twyman.spec.location import Location

_PLACE = "place0"


class Copy:
    def __init__(self, database: Database, location: Location, load: Callable[[str, Path], exp.Expr]) -> None:
        """`load` takes a label and a Parquet file, and gives the table that then holds its rows."""
        self._database = database
        self._local = inputs.attach(database, location)
        self._load = load
        self._tables: list[tuple[exp.Expr, dict[Field, str]]] = []
        self.label = self._local.label
        self.columns = self._local.columns

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        wanted = dict.fromkeys(fields.values())
        loaded = next((each for each in self._tables if wanted.keys() <= each[1].keys()), None)
        table, keys = loaded or self._loaded(list(wanted))
        values = {name: sql.col(keys[field]) for name, field in fields.items()}
        query = sql.select(values, table)
        query.meta[IN_ORDER] = sql.select(values | sql.cols([_PLACE]), table)
        return query

    def _loaded(self, fields: Sequence[Field]) -> tuple[exp.Expr, dict[Field, str]]:
        keys = {field: f"field{number}" for number, field in enumerate(fields)}
        rows = self._local.read({key: field for field, key in keys.items()})
        numbered = sql.select(sql.cols(keys.values()) | {_PLACE: sql.over(exp.RowNumber())}, rows)
        file = self._database.new_file()
        as_parquet = exp.CopyParameter(this=exp.var("FORMAT"), expression=exp.var("parquet"))
        export = exp.Copy(this=exp.Subquery(this=numbered), kind=False, files=[sql.lit(str(file))], params=[as_parquet])
        with naming(self.label):
            self._database.rows(export)  # type: ignore[arg-type]
        self._tables.append((self._load(self.label, file), keys))
        file.unlink()
        return self._tables[-1]
