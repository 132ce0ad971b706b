"""The embedded engine."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from twyman.engines import inputs
from twyman.engines.base import Columns, Reads
from twyman.engines.database import Database
from twyman.query.relation import Relation
from twyman.spec.location import Location


class DuckEngine:
    """DuckDB in memory, spilling to a private folder."""

    is_distributed = False

    def __init__(self) -> None:
        self._database = Database()

    @property
    def statements(self) -> Sequence[str]:
        return self._database.statements()

    @property
    def files(self) -> Set[Path]:
        return self._database.files

    def attach(self, location: Location) -> Relation:
        return inputs.attach(self._database, location)

    def stage(self, name: str, query: exp.Query, reads: Reads = "often") -> None:
        if reads == "vast":
            self._database.pack(name, query)
        else:
            self._database.create("TABLE" if reads == "often" else "VIEW", name, query)

    def drop(self, name: str) -> None:
        self._database.drop(name)

    def fetch(self, query: exp.Query) -> Columns:
        return {name: _unmasked(values) for name, values in self._database.arrays(query).items()}

    def close(self) -> None:
        self._database.close()


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    if not hasattr(values, "mask"):
        return values
    if not values.mask.any():
        return np.asarray(values)
    numeric = values.dtype.kind in "iuf"
    plain = np.asarray(values).astype(np.float64 if numeric else object)
    plain[values.mask] = np.nan if numeric else None
    return plain
