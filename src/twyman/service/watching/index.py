"""Finds rows by id, at a cost that follows the new rows and not those held."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike

from twyman.stats.moments import Array

_GROWTH = 8


def hashed(ids: Iterable[str | None]) -> Array:
    """The watch holds no id, only these 64 bits, which mean nothing outside its process."""
    return np.fromiter(map(hash, ids), np.int64)


class Index:
    """Sorted runs, each much smaller than the one before. A key may have many values."""

    def __init__(self, values: DTypeLike) -> None:
        self._empty = np.empty(0, np.int64), np.empty(0, values)
        self._runs: list[tuple[Array, Array]] = []

    def __len__(self) -> int:
        return sum(len(keys) for keys, _ in self._runs)

    def add(self, keys: Array, values: Array) -> None:
        if not len(keys):
            return
        while self._runs and len(self._runs[-1][0]) < _GROWTH * len(keys):
            keys, values = _joined([self._runs.pop(), (keys, values)])
        order = np.argsort(keys, kind="stable")
        self._runs.append((keys[order], values[order]))

    def find(self, keys: Array) -> tuple[Array, Array]:
        """For each match, oldest first within a key: the place of its key, and its value."""
        found = [self._empty]
        for held, values in self._runs if len(keys) else ():
            first = np.searchsorted(held, keys)
            counts = np.searchsorted(held, keys, "right") - first
            if counts.any():
                places = np.repeat(np.arange(len(keys)), counts)
                found.append((places, values[np.arange(len(places)) + (first - counts.cumsum() + counts)[places]]))
        return _joined(found)

    def get(self, keys: Array) -> Array:
        """Each key's latest value, or -1."""
        places, values = self.find(keys)
        found = np.full(len(keys), -1)
        found[places] = values
        return found

    def keep(self, wanted: Callable[[Array], Array]) -> None:
        """`wanted` gives a mask over all the values."""
        keys, values = _joined([self._empty, *self._runs])
        self._runs = []
        mask = wanted(values)
        self.add(keys[mask], values[mask])


def _joined(runs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.concatenate([keys for keys, _ in runs]), np.concatenate([values for _, values in runs])
