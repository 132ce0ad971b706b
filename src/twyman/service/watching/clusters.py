"""The clusters of one run's units. Those of a cluster share its luck, so each cluster is judged as one value."""

import numpy as np

from twyman.query.formula import Formula
from twyman.service.watching.index import Index
from twyman.stats.moments import Array


class Membership:
    def __init__(self, arms: int) -> None:
        self._arms = arms
        self._numbers = Index(np.int32)
        self._cells = np.empty(0, np.int32)  # by unit: its place in [cluster, arm]

    def admit(self, clusters: Array, arms: Array) -> None:
        """Of the next units, in order."""
        new = np.unique(clusters[self._numbers.get(clusters) < 0])
        self._numbers.add(new, np.arange(len(new), dtype=np.int32) + len(self._numbers))
        self._cells = np.concatenate([self._cells, self._numbers.get(clusters) * self._arms + arms], dtype=np.int32)

    def means(self, formula: Formula, units: Array, values: Array, counted: Array) -> tuple[Array, Array]:
        """Each cluster's arm, and its own mean over a denominator of 1. `counted` masks all the run's units.

        Clusters weigh the same, since the error of a mean that one large cluster dominates cannot be estimated.
        """
        size = len(self._numbers) * self._arms
        top, bottom = (np.bincount(self._cells[units], column, size) for column in values.T)
        if formula.everyone and not formula.denominator:
            bottom = np.bincount(self._cells[counted], minlength=size)
        cells = np.flatnonzero(bottom)
        return cells % self._arms, np.stack([top[cells] / bottom[cells], np.ones(len(cells))], 1)
