"""A bandit's units by batch. Times are microseconds since 1970.

Its arms hold units of different ages, and new units are the busiest, so arms can be compared only within batches.
"""

import numpy as np

from twyman.query.formula import MICROSECOND
from twyman.service.watching.roster import MIXED, SECOND, TESTER, Roster
from twyman.spec.designs.bandit import Bandit
from twyman.spec.experiment import Experiment
from twyman.stats.moments import Array, divide


class Strata:
    def __init__(self, experiment: Experiment, design: Bandit, roster: Roster) -> None:
        self.phases = experiment.phases
        self.weights = np.array(experiment.weights)  # by [batch, arm]
        changes = np.array([round(each.start.timestamp() * SECOND) for each in experiment.phases], dtype=np.int64)
        self._closes, self._opens = (changes + each // MICROSECOND for each in design.unsettled)
        self._roster = roster
        self._latest: tuple[object, Array] = None, self.weights

    def cells(self, units: Array) -> Array:
        """Each one's place in [batch, arm]; -1 if it entered while the weights were changing."""
        batch, opened = (np.searchsorted(each, units["time"], side="right") for each in (self._closes, self._opens))
        return np.where(batch == opened, batch * self.weights.shape[1] + units["arm"], -1)

    def entrants(self, until: float, below: int = TESTER) -> Array:
        """By [batch, arm], of those whose marks are below this one."""
        units = self._roster.units
        cells = self.cells(units)[(units["time"] <= until) & (units["marks"] < below)]
        return np.bincount(cells[cells >= 0], minlength=self.weights.size).reshape(self.weights.shape)

    def counted(self, until: float, look: int) -> Array:
        """The entrants whose events are judged. The contests of one look share the count."""
        if self._latest[0] != (key := (until, look, len(self._roster.units), *self._roster.counts())):
            self._latest = key, self.entrants(until, MIXED)
        return self._latest[1]


def matching(entrants: Array) -> Array:
    """The part of each [batch, arm] to keep, so that two arms hold the batches in the same proportions.

    Counting a group as smaller than it is only overstates its error.
    """
    totals = entrants.sum(0)
    return divide(divide(entrants, totals).min(1, keepdims=True) * totals, entrants)
