"""What the two test engines share: frames become typed tables, and rows come back as arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from sqlglot import ErrorLevel, exp

from twyman.query import sql
from twyman.query.relation import As, Column, Holds

_HOLDS = [
    (pa.types.is_integer, Holds.INTEGER),
    (pa.types.is_floating, Holds.NUMBER),
    (pa.types.is_boolean, Holds.BOOLEAN),
    (pa.types.is_timestamp, Holds.TIME),
]
_TYPES = {As.TEXT: "text", As.INTEGER: "bigint", As.NUMBER: "double", As.BOOLEAN: "boolean", As.CLOCK: "timestamp"}


def columns_of(table):
    return [
        Column(field.name, next((holds for test, holds in _HOLDS if test(field.type)), Holds.TEXT))
        for field in table.schema
    ]


@dataclass
class TypedTable:
    """Implements `Relation`. `microseconds` turns a timestamp into the engine's SQL for its instant."""

    label: str
    name: str
    columns: list
    microseconds: object

    def read(self, fields):
        return sql.select({name: self._cell(field) for name, field in fields.items()}, self.name)

    def _cell(self, field):
        cell = exp.column(field.column, quoted=True)
        if field.reading is As.INSTANT:
            return self.microseconds(cell)
        if Column(field.column, Holds.BOOLEAN) in self.columns and field.reading is As.NUMBER:
            cell = sql.cast(cell, "int")
        return sql.cast(cell, _TYPES[field.reading])


class TypedEngine:
    """Implements `Engine` for frames, given `load`, `microseconds`, `stage`, `drop` and `rows`."""

    dialect: str
    files = frozenset()

    def __init__(self):
        self.statements = []
        self.names = set()

    def attach(self, location):
        name, columns = f"input_{location.label}", columns_of(location.frame)
        self.load(name, location.frame, columns)
        self.names.add(name)
        return TypedTable(location.label, name, columns, self.microseconds)

    def fetch(self, query):
        names, rows = self.rows(self.text(query))
        return {name: _array([row[place] for row in rows]) for place, name in enumerate(names)}

    def close(self):
        for name in list(self.names):
            self.drop(name)

    def text(self, query):
        self.statements.append(query.sql(self.dialect, unsupported_level=ErrorLevel.RAISE))
        return self.statements[-1]


def _array(values):
    if any(isinstance(value, str) for value in values):
        return np.array(values, dtype=object)
    return np.array(values, dtype=np.int64 if all(isinstance(value, int) for value in values) else np.float64)
