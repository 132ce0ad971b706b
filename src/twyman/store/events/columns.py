"""Which properties have a column, and of which type."""

from collections.abc import Mapping
from typing import Literal

import pyarrow as pa
from msgspec import Struct

from twyman.query.relation import plain_name
from twyman.store.events import rows
from twyman.store.events.properties import ARROW_TYPES, Properties, Type, column_name

Use = Literal["text", "number", "boolean", "any"]  # how an analysis reads a column
Sponsor = Literal["private", "public", "analysis"]  # what gave a property its column

# Apart, so that names invented with a public key take no room from a team's own servers.
MOST_COLUMNS: dict[Sponsor, int] = {"private": 300, "public": 100}


class Column(Struct):
    sponsor: Sponsor
    seen: dict[Type, int] = {}
    mostly_text: bool = False
    use: Use = "any"

    def observe(self, counts: Mapping[Type, int]) -> None:
        first = not self.seen
        for type_, count in counts.items():
            self.seen[type_] = self.seen.get(type_, 0) + count
        texts = self.seen.get("text", 0)
        others = sum(self.seen.values()) - texts
        # A change of type rewrites files, so it takes a clear majority.
        if first or max(texts, others) > 2 * min(texts, others):
            self.mostly_text = texts > others

    @property
    def type(self) -> Type:
        if self.use == "boolean":
            return "boolean"
        if len(self.seen) == 1 and (self.use != "number" or "text" not in self.seen):
            return next(iter(self.seen))
        if self.use == "text" or (self.use == "any" and (self.mostly_text or not self.seen)):
            return "text"
        return "number"


class Columns(Struct):
    """Those of one kind of row in one environment."""

    kind: str
    by_name: dict[str, Column] = {}
    overflowed: bool = False  # some property has gone without a column

    @property
    def schema(self) -> pa.Schema:
        typed = [(name, ARROW_TYPES[column.type]) for name, column in self.by_name.items()]
        return pa.schema([*rows.schema(self.kind), *typed])

    def widen(self, table: pa.Table, sponsor: Sponsor) -> pa.Table:
        """Learns from new rows, and returns them with every column."""
        if self.kind not in rows.BAGS:
            return table
        properties = Properties(self.kind, table)
        room = MOST_COLUMNS[sponsor] - sum(column.sponsor == sponsor for column in self.by_name.values())
        for name in properties.commonest_first():
            if name not in self.by_name and room > 0:
                self._add(name, sponsor)
                room -= 1
            if name in self.by_name:
                self.by_name[name].observe(properties.types(name))
            else:
                self.overflowed = True
        return self.conform(table, properties)

    def require(self, uses: Mapping[str, Use]) -> list[str]:
        """Gives a column to each property that an analysis reads, past any limit, and returns their names."""
        own = rows.schema(self.kind).names
        named = {column_name(self.kind, name): use for name, use in uses.items() if plain_name(name) not in own}
        for name, use in named.items():
            if name:
                column = self.by_name.get(name) or self._add(name, "analysis")
                column.use = use
        return [name for name in named if name]

    def _add(self, name: str, sponsor: Sponsor) -> Column:
        # Earlier rows may hold values that were never counted, so no narrow type is safe.
        self.by_name[name] = Column(sponsor, {"text": 0, "number": 0} if self.overflowed else {}, self.overflowed)
        return self.by_name[name]

    def conform(self, table: pa.Table, properties: Properties | None = None) -> pa.Table:
        """The rows under today's schema. Columns that they lack, or have as another type, are drawn afresh."""
        schema, present = self.schema, {field.name: field.type for field in table.schema}
        arrays = dict(zip(table.column_names, table.columns, strict=True))
        if stale := {field.name for field in schema if present.get(field.name) != field.type}:
            properties = properties or Properties(self.kind, table, stale)
            arrays |= {name: properties.column(name, self.by_name[name].type) for name in stale}
        return pa.table(arrays, schema)
