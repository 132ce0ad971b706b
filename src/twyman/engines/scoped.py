"""One analysis's part of an engine that others use too."""

from collections.abc import Sequence, Set
from pathlib import Path

from sqlglot import exp

from twyman.engines.base import Columns, Engine, Reads
from twyman.query import sql
from twyman.query.relation import Relation
from twyman.spec.location import Location


class Scoped:
    """Closing it drops only its own stages. A `prefix` keeps them apart from those of an analysis under way."""

    def __init__(self, engine: Engine, prefix: str = "") -> None:
        self._engine = engine
        self.is_distributed = engine.is_distributed
        self._prefix = prefix
        self._stages: set[str] = set()

    @property
    def statements(self) -> Sequence[str]:
        return self._engine.statements

    @property
    def files(self) -> Set[Path]:
        return self._engine.files

    def attach(self, location: Location) -> Relation:
        return self._engine.attach(location)

    def stage(self, name: str, query: exp.Query, reads: Reads = "often") -> None:
        self._engine.stage(self._prefix + name, self._renamed(query), reads)
        self._stages.add(name)

    def drop(self, name: str) -> None:
        self._stages.discard(name)
        self._engine.drop(self._prefix + name)

    def fetch(self, query: exp.Query) -> Columns:
        return self._engine.fetch(self._renamed(query))

    def close(self) -> None:
        for name in sorted(self._stages):
            self.drop(name)

    def _renamed(self, query: exp.Query) -> exp.Query:
        def own(node: exp.Expr) -> exp.Expr:
            is_stage = isinstance(node, exp.Table) and node.name in self._stages
            return sql.table(self._prefix + node.name, node.alias_or_name) if is_stage else node

        renamed = query.transform(own) if self._prefix else query
        assert isinstance(renamed, exp.Query)
        return renamed
