"""One metric's events in one window of time, and the harm in it that waits for stragglers."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from twyman.query.formula import Formula
from twyman.service.watching.totals import Totals
from twyman.stats.moments import Array


@dataclass(frozen=True)
class Suspicion:
    """Times are microseconds since 1970."""

    totals: Totals  # of the events dated up to `until`, whenever they arrive
    until: int
    since: int  # when the last of the events that raised it arrived


class Window:
    def __init__(self, formula: Formula) -> None:
        self.totals = Totals(formula)
        self.suspicions: dict[int, Suspicion] = {}  # by arm
        self.dated = self._received = 0  # the latest of each

    def add(self, units: Array, events: Array) -> None:
        self.dated = int(events["time"].max(initial=self.dated))
        self._received = int(events["received"].max(initial=self._received))
        self.totals.add(units, events["measure"], events["value"])
        for each in self.suspicions.values():
            if len(own := np.flatnonzero(events["time"] <= each.until)):
                each.totals.add(units[own], events["measure"][own], events["value"][own])

    def suspect(self, arm: int) -> None:
        self.suspicions[arm] = Suspicion(copy(self.totals), self.dated, max(self.dated, self._received))
