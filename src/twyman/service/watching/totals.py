"""Each unit's running totals for one metric in one window of time, and its value as a scorecard would cap it."""

import math
from collections.abc import Callable

import numpy as np

from twyman.query.caps import FEWEST_CAPPED, ONE_IN
from twyman.query.formula import CapRule, Formula, Tally
from twyman.query.kinds import conversion, count, mean, total
from twyman.query.series import NOW, Weighted, series
from twyman.stats.moments import Array, divide

# What each kind's tally comes to, given the number of a unit's values and their sum.
_FINISHED: dict[Tally, Callable[[Array, Array], Array]] = {
    count.tally: lambda number, _: number,
    conversion.tally: lambda number, _: np.minimum(number, 1),
    total.tally: lambda _, summed: summed,
    mean.tally: lambda number, summed: divide(summed, number, np.nan),
}
_WORTH_A_LOOK = 0.02  # growth, so that all the looks together cost in proportion to the events
_MOST_LOOSE = 100_000


class Totals:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self._width = len(formula.measures)
        self._parts: list[tuple[Array, Array, Array]] = []  # of cells (unit and measure), numbers and sums
        self._added = self._looked = self._loose = 0

    def __copy__(self) -> "Totals":
        """The parts never change, so they are shared."""
        other = Totals(self.formula)
        vars(other).update(vars(self), _parts=list(self._parts))
        return other

    @property
    def has_grown(self) -> bool:
        return self._added > self._looked * (1 + _WORTH_A_LOOK)

    def add(self, units: Array, measures: Array, values: Array) -> None:
        self._parts.append((units * self._width + measures, np.ones(len(units)), values))
        self._added += len(units)
        self._loose += len(units)
        if self._loose > len(self._parts[0][0]) + _MOST_LOOSE:
            self._merge()

    def look(self, is_counted: Callable[[Array], Array]) -> tuple[Array, Array]:
        """The counted units that have a value, and a row of numerator and denominator for each."""
        self._looked = self._added
        cells, numbers, sums = self._merge()
        units, places = np.unique(cells // self._width, return_inverse=True)
        table = np.zeros((2, self._width, len(units)))
        table[:, cells % self._width, places] = numbers, sums
        kept = is_counted(units)
        finished = [_FINISHED[each.tally](*table[:, n][:, kept]) for n, each in enumerate(self.formula.measures)]
        values = _capped(self.formula, finished)
        defined = np.isfinite(values).all(1)
        return units[kept][defined], values[defined]

    def _merge(self) -> tuple[Array, Array, Array]:
        cells, numbers, sums = map(np.concatenate, zip(*self._parts, strict=True))
        cells, places = np.unique(cells, return_inverse=True)
        self._parts, self._loose = [(cells, np.bincount(places, numbers), np.bincount(places, sums))], 0
        return self._parts[0]


def _capped(formula: Formula, measures: list[Array]) -> Array:
    metric = series("", formula, 0, {each: str(n) for n, each in enumerate(formula.measures)}, history=False)
    shape = metric.shape

    def summed(terms: Weighted) -> Array:
        return np.asarray(sum(weight * measures[int(name)] for name, weight in terms))

    values = np.array(
        [
            divide(summed(each.top), summed(each.bottom), np.nan) if each.bottom else summed(each.top)
            for each in shape.quantities(NOW)
        ]
    )
    caps = np.array([[_cap(each, rule)] for each, rule in zip(values, metric.cap_rules, strict=True)])
    if shape.is_ratio_of_sums:
        return np.asarray(values * np.minimum(divide(caps, np.abs(values), 1), 1).min(0)).T
    weights = np.array([1.0] if shape.per_unit else [weight for _, weight in shape.numerator])
    return np.stack([weights @ values.clip(-caps, caps), np.ones(values.shape[1])], 1)


def _cap(values: Array, rule: CapRule) -> float:
    if not isinstance(rule, str):
        return rule
    sizes = np.abs(values[np.abs(values) > 0])
    above = max(FEWEST_CAPPED, math.ceil(len(sizes) / ONE_IN))
    return math.inf if rule == "none" or len(sizes) <= above else float(np.partition(sizes, -above - 1)[-above - 1])
