"""What the analysis needs of an engine."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any, Literal, Protocol

from numpy.typing import NDArray
from sqlglot import exp

from twyman.errors import InputError
from twyman.query.relation import Relation
from twyman.spec.location import Location

Columns = dict[str, NDArray[Any]]
Reads = Literal["once", "often", "vast"]  # a vast stage is read often, and is unlikely to fit in memory


class EngineError(InputError):
    """The engine is out of reach, was stopped or refused an input. The message has its own cure."""


class OutageError(EngineError):
    """The engine is out of reach or was lost, so no other query would fare better."""


class Engine(Protocol):
    """One job's connection. Stages live until they are dropped or the engine is closed."""

    @property
    def is_distributed(self) -> bool:
        """It divides a large query's work itself, and each query has a high fixed cost."""

    @property
    def statements(self) -> Sequence[str]:
        """The SQL of the stages and fetches so far, in order."""

    @property
    def files(self) -> Set[Path]:
        """The files that have been attached."""

    def attach(self, location: Location) -> Relation: ...

    def stage(self, name: str, query: exp.Query, reads: Reads = "often") -> None:
        """Give a query a name. One that is read often must give the same rows each time.

        It replaces any stage of that name, which the query itself may read.
        """

    def drop(self, name: str) -> None: ...

    def fetch(self, query: exp.Query) -> Columns:
        """The query's columns. NULL is NaN among numbers and None elsewhere."""

    def close(self) -> None: ...
