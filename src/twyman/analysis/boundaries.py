"""The thresholds that decision metrics must cross at each look, and the figures that follow from them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from twyman.analysis import stark
from twyman.analysis.figures import Frame, Table, figures
from twyman.analysis.measured import Measured
from twyman.spec.experiment import Questions
from twyman.stats import anytime, spending
from twyman.stats.inference import Obstacle
from twyman.stats.moments import Array, divide

ALARM_BUDGET = 0.004  # one-sided, shared by all decision metrics and treatments
EXACT_PART = 0.1  # of that, for results that have no estimate
MOST_ALARM_SKEWNESS = 0.4
_P_STEPS = 16


@dataclass(frozen=True)
class _Path:
    """One metric and treatment at its official looks so far."""

    planned_days: float | None
    tuning: float  # open-ended: the units at which the confidence sequence is narrowest
    looks: tuple[tuple[float, float, float], ...] = ()  # day, units and variance per unit

    def critical(self, alpha: float) -> float:
        """At the latest look. Earlier boundaries depend only on earlier looks, so they never change."""
        days, units, variances = np.array(self.looks).T
        if self.planned_days is None:
            return float(anytime.sequence_critical(units[-1], self.tuning, alpha))
        information = spending.information(days, units, variances)
        return float(spending.boundaries(days, information, self.planned_days, alpha)[-1])

    def p_value(self, z: float) -> float:
        """The smallest two-sided alpha at which this z would be significant, from above and to four digits."""
        low, high = np.log(1e-12), 0.0
        for _ in range(_P_STEPS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.critical(np.exp(middle)) <= abs(z) else (middle, high)
        return float(np.exp(high))


@dataclass(frozen=True)
class Tested:
    """The decision metrics at one look. Its table lacks the sequential p-values, which are slow to find."""

    day: float
    table: Table
    paths: dict[tuple[int, ...], _Path]  # where the look was official
    family: Array  # the number of tests that each result is corrected for


class Boundaries:
    """Must be shown the looks in order."""

    def __init__(self, frame: Frame, questions: Questions, tuning: float) -> None:
        self._frame = frame
        self._method = questions.method
        self._planned_days = questions.planned_days
        self._alpha = 1 - self._method.confidence
        self._is_oec = frame.where(lambda metric: metric.role == "oec")
        self._paths: dict[tuple[int, ...], _Path] = defaultdict(lambda: _Path(self._planned_days, tuning))

    def test(self, measured: Measured, day: float, *, official: bool) -> Tested:
        comparison, is_oec = measured.comparison, self._is_oec
        wins, harms = int(is_oec.sum()), is_oec.size
        control, treatment = comparison.units
        units, gain, obstacle = control + treatment, self._frame.signs * comparison.z, comparison.obstacle()
        variance = comparison.adjusted.se**2 * divide(control * treatment, units)

        own, harm = np.full((2, *gain.shape), np.inf)
        paths = {}
        for at in map(tuple, np.argwhere((obstacle == Obstacle.NONE) & official)):
            before = self._paths[at]
            path = _Path(before.planned_days, before.tuning, (*before.looks, (day, units[at], variance[at])))
            paths[at] = self._paths[at] = path
            # Clearing a guardrail needs no correction, since all must clear.
            own[at] = path.critical(self._alpha / (wins if is_oec[at] else 1))
            harm[at] = path.critical(self._alpha / harms)

        alarm = anytime.harm_critical(units, ALARM_BUDGET * (1 - EXACT_PART) / harms)
        rings = (gain <= -alarm) & (comparison.obstacle(MOST_ALARM_SKEWNESS) == Obstacle.NONE)
        is_monitored = np.isinf(own) | (rings & (gain > -harm))
        family = np.where(is_oec & (gain > 0), wins, harms)
        table = figures(measured, np.where(is_monitored, alarm, own)) | {
            "obstacle": np.where(rings, Obstacle.NONE, obstacle),
            "is_monitored": is_monitored,
            "significant": rings | (gain <= -harm) | (gain >= np.where(is_oec, own, harm)),
            "p": anytime.harm_p(gain, units),
            "ordinary_p": np.minimum(self._method.sides * ndtr(-gain) * wins, 1),
            "gain": gain,
            "win_at": np.where(is_oec, own, np.inf),
            "harm_at": -np.minimum(harm, alarm),
            "futile_below": np.where(is_oec & np.isfinite(own), self._futility(day, wins), np.nan),
        }
        table |= stark.tested(measured, self._frame, table["obstacle"], ALARM_BUDGET * EXACT_PART)
        return Tested(day, table | {"adjusted_p": np.minimum(table["p"] * family, 1)}, paths, family)

    def with_p_values(self, tested: Tested, treatment: int) -> Table:
        """The look's table, with the sequential p-values of one treatment."""
        table = tested.table
        p = table["p"].copy()
        for at, path in tested.paths.items():
            if at[1] == treatment and not table["is_monitored"][at]:
                p[at] = path.p_value(table["gain"][at]) * self._method.sides / 2
        return table | {"p": p, "adjusted_p": np.minimum(p * tested.family, 1)}

    def _futility(self, day: float, wins: int) -> Array | float:
        if self._planned_days is None or not wins:
            return np.nan
        return spending.futility_line(day, self._planned_days, self._alpha / wins)
