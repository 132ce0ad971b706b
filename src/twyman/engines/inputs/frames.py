"""pandas, Polars and Arrow frames, all read as Arrow tables."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlglot import exp

from twyman.engines.cells.text import stored_text
from twyman.engines.database import BATCH_ROWS, Database
from twyman.engines.inputs import batches
from twyman.engines.inputs.deferred import DeferredPart
from twyman.engines.inputs.parts import Part
from twyman.engines.inputs.stored import StoredPart
from twyman.engines.trees import call, column, table
from twyman.errors import InputError
from twyman.query.relation import As
from twyman.spec.location import Location


def part(database: Database, location: Location) -> Part:
    import pyarrow as pa  # here, so that reading a file does not wait for it

    frame: Any = location.frame
    # These may be larger than memory.
    if isinstance(frame, pa.RecordBatchReader) and frame.schema.names:
        return batches.part(database, location, frame)
    if type(frame).__module__.startswith("pyarrow") and hasattr(frame, "scanner") and frame.schema.names:
        return DeferredPart(database, location, frame.schema, partial(_scanned, frame))
    if hasattr(frame, "collect_batches") and (schema := frame.clear().collect().to_arrow().schema).names:
        return DeferredPart(database, location, schema, partial(_collected, frame))
    names, arrays = _named_arrays(location)
    if not names:
        raise InputError(f"{location.label} has no columns.")
    source = table(database.register(batches.numbered(arrays)))
    columns = batches.stored_columns(database, source, names, [column(f"column_{n}") for n in range(len(names))])
    position = exp.Literal.number(0), exp.Window(this=call("row_number"), over="OVER") - 1
    return StoredPart(database, location, [location.label], source, columns, position)


def _scanned(dataset: Any, names: list[str]) -> Any:
    return dataset.scanner(columns=names, batch_readahead=1, fragment_readahead=1).to_reader()


def _collected(lazy: Any, names: list[str]) -> Iterator[Any]:
    import polars as pl

    places = {name: place for place, name in enumerate(lazy.collect_schema())}  # a name could be taken for a pattern
    for frame in lazy.select(pl.nth([places[name] for name in names])).collect_batches(chunk_size=BATCH_ROWS):
        yield from frame.rechunk().to_arrow().to_batches()


def _named_arrays(location: Location) -> tuple[list[str], list[Any]]:
    import pyarrow as pa

    frame: Any = location.frame
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        levels = [(name, frame.index.get_level_values(n)) for n, name in enumerate(frame.index.names)]
        named = [*((name, level) for name, level in levels if name is not None and name not in frame), *frame.items()]
        return [_flat_name(name) for name, _ in named], [_from_pandas(values) for _, values in named]
    if "polars" in libraries and hasattr(frame, "lazy"):
        arrow = frame.lazy().collect().to_arrow()
    elif "pyarrow" in libraries and hasattr(frame, "to_table"):
        arrow = frame.to_table()
    elif hasattr(frame, "__arrow_c_stream__") and (hasattr(frame, "schema") or hasattr(frame, "columns")):
        arrow = pa.table(frame)
    else:
        raise InputError(
            f"{location.label} is a {type(frame).__name__}. Pass a path, or a pandas, Polars or Arrow data frame."
        )
    return arrow.column_names, arrow.columns


def _flat_name(name: object) -> str:
    return ".".join(str(level) for level in name if level != "") if isinstance(name, tuple) else str(name)


def _from_pandas(values: Any) -> Any:
    """NaN is missing, as pandas means it. Mixed objects, periods and intervals become their text."""
    import pyarrow as pa

    try:
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    cells = zip(values, values.isna(), strict=True)
    return pa.array([None if missing else stored_text(value, As.TEXT) for value, missing in cells], pa.string())
