"""What a query needs to know of an input: its columns, and a way to read them as known types."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from sqlglot import exp

from twyman.errors import InputError, suggest

SPARSE = b"twyman.sparse"  # in the metadata of a Parquet file, says that a column which it lacks is NULL


class Holds(Enum):
    """What a column holds: its stored type or, in a text file, what most of its cells look like."""

    TEXT = auto()
    INTEGER = auto()  # only where the storage says so, since `007` in a text file may be an id
    NUMBER = auto()
    BOOLEAN = auto()
    TIME = auto()
    OTHER = auto()  # lists, maps and the like


class As(Enum):
    """How to read a column. An empty cell is NULL; one that cannot be read this way is an InputError."""

    TEXT = auto()  # as written; a stored whole number has no `.0`
    INTEGER = auto()  # BIGINT, for columns that hold INTEGER
    NUMBER = auto()  # DOUBLE; true and false are 1 and 0; NaN and infinities stay, for the query to count
    BOOLEAN = auto()
    INSTANT = auto()  # BIGINT microseconds since 1970 UTC
    CLOCK = auto()  # TIMESTAMP on the wall clock of the spec's time zone


@dataclass(frozen=True)
class Column:
    name: str  # without surrounding spaces; a nested field is `parent.child`
    holds: Holds


@dataclass(frozen=True)
class Field:
    column: str
    reading: As


class Relation(Protocol):
    """An input that is attached to an engine."""

    @property
    def label(self) -> str:
        """What messages call it: the path as the user wrote it."""

    @property
    def columns(self) -> Sequence[Column]: ...

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        """A query with a row for each row of the input and a column, named by its key, for each field."""


def plain_name(name: str) -> str:
    """A column's name without the case and spacing that vary between exports."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def lookup(relation: Relation, name: str) -> Column | None:
    exact = [column for column in relation.columns if column.name == name]
    alike = exact or [column for column in relation.columns if plain_name(column.name) == plain_name(name)]
    if len(alike) > 1:
        raise InputError(
            f"{relation.label}: '{name}' could be the column '{alike[0].name}' or '{alike[1].name}'. "
            "Spell it exactly, or rename one of them."
        )
    return alike[0] if alike else None


def require(relation: Relation, name: str, named_by: str) -> Column:
    """The column that the option or key `named_by` asks for."""
    if column := lookup(relation, name):
        return column
    hint = suggest(name, (column.name for column in relation.columns))
    raise InputError(f"{relation.label} has no column '{name}' ({named_by}). {hint}")
