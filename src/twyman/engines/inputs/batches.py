"""Rows that arrive in Arrow batches. They are copied to a table one batch at a time, and the table can spill."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlglot import exp

from twyman.engines.database import Database
from twyman.engines.inputs.parts import require_few_columns
from twyman.engines.inputs.stored import Stored, StoredPart, flattened
from twyman.engines.trees import column, select_all, table
from twyman.spec.location import Location


def part(database: Database, location: Location, reader: Any) -> StoredPart:
    source, values = landed(database, location, reader)
    return stored_part(database, location, source, reader.schema.names, values)


def landed(database: Database, location: Location, reader: Any) -> tuple[exp.Table, list[exp.Expr]]:
    """The table, and its columns. An error of the reader passes through, so a part of the rows is never used."""
    require_few_columns(location.label, len(reader.schema))
    name = database.new_name("stream")
    for batch in chain([reader.schema.empty_table()], reader):
        database.append(name, numbered(batch.columns))
    return table(name), [column(f"column_{n}") for n in range(len(reader.schema))]


def stored_part(
    database: Database, location: Location, source: exp.Expr, names: Sequence[str], values: Sequence[exp.Expr]
) -> StoredPart:
    columns = stored_columns(database, source, names, values)
    return StoredPart(database, location, [location.label], source, columns, (exp.Literal.number(0), column("rowid")))


def stored_columns(
    database: Database, source: exp.Expr, names: Sequence[str], values: Sequence[exp.Expr]
) -> list[Stored]:
    types = database.types(select_all(source.copy()).select(*(each.copy() for each in values), append=False))
    typed = zip(names, values, types, strict=True)
    return [leaf for name, value, (_, sql_type) in typed for leaf in flattened(name, value, sql_type)]


def numbered(arrays: Iterable[Any]) -> Any:
    """An Arrow table. DuckDB would rename columns whose names differ only in case."""
    import pyarrow as pa

    return pa.table({f"column_{n}": _scannable(array) for n, array in enumerate(arrays)})


def _scannable(array: Any) -> Any:
    """DuckDB refuses a whole table for one column of these types."""
    import pyarrow as pa

    unsupported = pa.types.is_float16(array.type) or pa.types.is_decimal256(array.type)
    return array.cast(pa.float64()) if unsupported else array
