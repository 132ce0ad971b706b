"""Stages, inputs and results on an engine outside this process."""

import itertools
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlglot
from numpy.typing import NDArray
from sqlglot import exp

from twyman.engines.base import Columns, EngineError, Reads
from twyman.engines.database import Database
from twyman.engines.inputs.queried import one_query
from twyman.engines.remote.copies import Copy
from twyman.engines.remote.dialect import Dialect, verbatim
from twyman.engines.remote.native import refused_cell
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.relation import Relation
from twyman.spec.location import Location

_LONGEST_CAUSE = 400
_CLAUSES = ("SELECT", "FROM", "WHERE", "GROUP_BY", "UNION")


class RemoteEngine(ABC):
    """A stage that is kept gets a name that was never used before, so it hides no table of the user's."""

    is_distributed = False

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect.with_rules({exp.Table: self._stage_read})
        self._prefix = f"twyman_{secrets.token_hex(3)}_"
        self._numbers = itertools.count(1)
        self._views: dict[str, exp.Query] = {}
        self._kept: dict[str, str] = {}  # each stage's name on the engine
        self._definitions: dict[str, str] = {}  # the SQL of all that was ever kept, in order
        self._record: list[str] = []

    @property
    def statements(self) -> Sequence[str]:
        return [_pretty(text, self.dialect.name) for text in self._record]

    @property
    def files(self) -> Set[Path]:
        return self._local.files

    def attach(self, location: Location) -> Relation:
        in_place = None if location.connection else self._in_place(location)
        return in_place or Copy(self._local, location, self._load)

    def stage(self, name: str, query: exp.Query, reads: Reads = "often") -> None:
        # Reading an input is the costly step, and its rows may change between two reads.
        if reads == "once" and any(table.name in {*self._kept, *self._views} for table in query.find_all(exp.Table)):
            self.drop(name)
            self._views[name] = query
            return
        own = self._new_name(name)
        self._definitions[own] = self.dialect.sql(query)
        self._record.append(f"CREATE TEMPORARY TABLE {own} AS {self._definitions[own]}")
        self._keep(own, self._definitions[own])
        self.drop(name)
        self._kept[name] = own

    def drop(self, name: str) -> None:
        self._views.pop(name, None)
        if own := self._kept.pop(name, None):
            self._release(own)

    def fetch(self, query: exp.Query) -> Columns:
        self._record.append(text := self.dialect.sql(query))
        found = self._result(text)
        return {name: _array(values) for name, values in zip(found.column_names, found.columns, strict=True)}

    def close(self) -> None:
        self._local.close()

    @abstractmethod
    def _in_place(self, location: Location) -> Relation | None:
        """The input, if the engine reads it itself."""

    @abstractmethod
    def _load(self, label: str, file: Path) -> exp.Expr:
        """A table with the rows of a local Parquet file."""

    @abstractmethod
    def _keep(self, name: str, text: str) -> None: ...

    @abstractmethod
    def _release(self, name: str) -> None: ...

    @abstractmethod
    def _result(self, text: str) -> pa.Table: ...

    @cached_property
    def _local(self) -> Database:
        return Database()

    def _new_name(self, stem: str) -> str:
        return f"{self._prefix}{next(self._numbers)}_{stem}"

    def _names_in(self, text: str) -> list[str]:
        return re.findall(rf"{self._prefix}\w+", text)

    def _lineage(self, names: Iterable[str]) -> list[str]:
        """These stages and all that they were made from, in the order of their making."""
        needed = set(names)
        for name, text in reversed(self._definitions.items()):
            if name in needed:
                needed.update(self._names_in(text))
        return [name for name in self._definitions if name in needed]

    def _users_query(self, location: Location) -> exp.Expr:
        """As a subquery, which can be nothing but a SELECT. It may end in a comment."""
        return verbatim(f"(\n{one_query(location, self.dialect.name)}\n) AS given")

    def _stage_read(self, _: Dialect, table: exp.Expr) -> exp.Expr | None:
        if table.name in self._views:
            return sql.subquery(self._views[table.name], table.alias_or_name)
        return sql.table(self._kept[table.name], table.alias_or_name) if table.name in self._kept else None

    def _failure(self, cause: str, label: str | None) -> InputError:
        """`cause` holds no secret, and `label` is the input that was being attached."""
        if cell := refused_cell(cause):
            return EngineError(cell)
        cause = brief(cause)
        if label:
            return EngineError(f"{label} cannot be read on {self.dialect.title}: {cause}. Check its name and rights.")
        return InputError(f"{self.dialect.title} could not run a query: {cause}.")


def brief(message: str) -> str:
    return message.strip().partition("\n")[0][:_LONGEST_CAUSE].rstrip(". ")


def _array(values: Any) -> NDArray[Any]:
    if pa.types.is_decimal(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.float64())
    found: NDArray[Any] = values.to_numpy().copy()
    return found


def _pretty(text: str, dialect: str) -> str:
    """A line for each clause. To parse and write it again could change what it says."""
    try:
        starts = [each.start for each in sqlglot.tokenize(text, dialect) if each.token_type.name in _CLAUSES]
    except sqlglot.errors.SqlglotError:
        return text
    return "\n".join(text[start:end].rstrip(" ") for start, end in itertools.pairwise([0, *starts, None]) if end != 0)
