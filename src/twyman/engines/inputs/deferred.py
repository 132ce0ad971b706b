"""Frames that may be larger than memory. Only the columns that are asked for are read, a batch at a time."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlglot import exp

from twyman.engines.database import Database
from twyman.engines.inputs import batches
from twyman.engines.inputs.parts import Heading
from twyman.query.relation import Field
from twyman.spec.location import Location


class DeferredPart:
    sparse = False

    def __init__(
        self, database: Database, location: Location, schema: Any, read: Callable[[list[str]], Iterable[Any]]
    ) -> None:
        """`read` gives Arrow batches of the named columns of the schema."""
        self.label = location.label
        self._database, self._location, self._schema, self._read = database, location, schema, read
        source, values = batches.landed(database, location, _reader(schema, ()))
        leaves = [
            (leaf, name)
            for name, value in zip(schema.names, values, strict=True)
            for leaf in batches.stored_columns(database, source, [name], [value])
        ]
        self.headings = [Heading(leaf.name, leaf.holds) for leaf, _ in leaves]
        self._parents = {leaf.name: name for leaf, name in leaves}

    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        import pyarrow as pa

        names = list(dict.fromkeys(self._parents[field.column] for field in fields.values())) or self._schema.names[:1]
        reader = _reader(pa.schema(map(self._schema.field, names)), self._read(names))
        return batches.part(self._database, self._location, reader).select(fields)


def _reader(schema: Any, rows: Iterable[Any]) -> Any:
    import pyarrow as pa

    return pa.RecordBatchReader.from_batches(schema, rows)
