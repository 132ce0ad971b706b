"""One experiment's life as running sums, put to the server's own alarms.

Only the units with a non-zero value are drawn one by one. Every window is looked at in each second that changes it,
which is at least as often as on a server.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from twyman.analysis.boundaries import ALARM_BUDGET, MOST_ALARM_SKEWNESS
from twyman.lifecycle import alarms
from twyman.stats import anytime
from twyman.stats.inference import Obstacle, compare
from twyman.stats.moments import Array, Moments, divide

SCREEN = 2.5  # looks at a smaller plain z are skipped to save time. No alarm fires under 4
_MINUTE, _HOUR = 60, 3600
_AT_ONCE = 500


@dataclass(frozen=True)
class Guardrail:
    rate: float  # of units with a non-zero value
    sign: int  # 1 where a rise is better
    spread: float = 0  # of the values' logarithms. They are capped at their 99th percentile
    harmed: float | None = None  # the treatment's rate


@dataclass(frozen=True)
class Life:
    guardrails: tuple[Guardrail, ...]
    share: float = 0.5  # the treatment's
    ramp: tuple[tuple[int, float], ...] = ((0, 1.0),)  # each step's start and share of the traffic
    per_second: float = 0.5  # new units at full traffic
    seconds: int = 14 * 86_400

    @property
    def weights(self) -> Array:
        return np.array([1 - self.share, self.share])


def stops(rng: Generator, life: Life, screen: float = SCREEN) -> tuple[float, float, float]:
    """When the watch's harm alarm, its mismatch alarm and the hourly harm alarm first fire. Infinite for never."""
    minutes = np.arange(0, life.seconds + 1, _MINUTE)
    starts, shares = np.array(life.ramp).T
    expected = shares[np.searchsorted(starts, minutes[:-1], "right") - 1] * life.per_second * _MINUTE
    entered = np.vstack([[0, 0], rng.poisson(expected[:, None] * life.weights).cumsum(0)])
    mismatched = alarms.mismatch_p(entered[..., None, :], life.weights[None]) <= alarms.MISMATCH_BUDGET
    watched, hourly = [], []
    for guardrail in life.guardrails:
        record = _Record(rng, life, guardrail, minutes, entered)
        watched += [record.watched(length, screen) for length in alarms.WINDOWS]
        hourly.append(record.hourly(screen))
    return min(watched), _first(minutes + alarms.LEAST_WAIT, mismatched), min(hourly)


class _Record:
    """One guardrail."""

    def __init__(self, rng: Generator, life: Life, guardrail: Guardrail, minutes: Array, entered: Array) -> None:
        self._life, self._sign, self._minutes, self._entered = life, guardrail.sign, minutes, entered
        counts = rng.binomial(np.diff(entered, axis=0), [guardrail.rate, guardrail.harmed or guardrail.rate]).ravel()
        minute, arm = np.divmod(np.repeat(np.arange(counts.size), counts), 2)
        times = minutes[minute] + rng.integers(0, _MINUTE, len(arm))
        order = np.argsort(times, kind="stable")
        values = np.exp(guardrail.spread * np.minimum(rng.normal(size=len(arm)), ndtri(0.99)))
        powers = np.zeros((4, 2, len(arm) + 1))  # over [power, arm, unit]
        powers[:, arm[order], np.arange(len(arm)) + 1] = [
            np.ones(len(arm)),
            values,
            values * values,
            values**2 * values,
        ]
        self._times, self._sums = times[order], powers.cumsum(-1)
        self._looks = np.flatnonzero(np.diff(self._times, append=math.inf)) + 1  # the units so far at each

    def watched(self, length: int, screen: float) -> float:
        times = self._times[self._looks - 1]
        places = times // length
        opened = np.searchsorted(self._times, np.arange(0, self._life.seconds, length))[places]
        sums = self._sums.take(self._looks, -1) - self._sums.take(opened, -1)
        suspect = np.flatnonzero(self._suspicion(sums) >= screen)
        for first in range(0, len(suspect), _AT_ONCE):
            at = suspect[first : first + _AT_ONCE]
            contests = alarms.Contests(
                self._moments(sums[..., at], times[at] + 1),
                sums[0][:, at].T,
                np.tile(self._life.weights, (len(at), 1)),
                np.full(len(at), self._sign),
                alarms.tolerated({"": None}, "", places[at]),
                alarms.window_share(length, places[at]) / len(self._life.guardrails),
            )
            if (fired := alarms.is_harm(alarms.harm_p(contests))).any():
                return _first(times[at] + 1, fired)
        return math.inf

    def hourly(self, screen: float) -> float:
        """A scorecard's alarm on all the data so far, given the whole of its budget."""
        times = np.arange(_HOUR, self._life.seconds + 1, _HOUR)
        sums = self._sums[..., np.searchsorted(self._times, times)]
        if not (at := self._suspicion(sums) >= screen).any():
            return math.inf
        moments = self._moments(sums[..., at], times[at]).reshape(-1, 1, 2, 1)
        comparison = compare(moments, moments, sums[0][:, at].T.reshape(-1, 1, 2, 1))
        critical = anytime.harm_critical(np.add(*comparison.units), ALARM_BUDGET / len(self._life.guardrails))
        rings = (self._sign * comparison.z <= -critical) & (comparison.obstacle(MOST_ALARM_SKEWNESS) == Obstacle.NONE)
        return _first(times[at], rings.ravel())

    def _suspicion(self, sums: Array) -> Array:
        """The larger harmful z of the affected units and of their total, against the planned split."""
        share = self._life.share
        excess = (1 - share) * sums[:2, 1] - share * sums[:2, 0]
        z = -self._sign * divide(excess, np.sqrt(share * (1 - share) * np.abs(sums[::2].sum(1))))
        return np.asarray(z.max(0))

    def _moments(self, sums: Array, times: Array) -> Moments:
        affected, first, second, third = sums.swapaxes(1, 2)
        entered = np.stack([np.interp(times, self._minutes, each) for each in self._entered.T], -1)
        count = np.maximum(np.ceil(entered), affected)
        mean = divide(first, count)
        moments = Moments(count, *(np.zeros((*count.shape, *[2] * order)) for order in (1, 2, 3)))
        moments.mean[..., 0], moments.mean[..., 1] = mean, 1
        moments.second[..., 0, 0] = np.maximum(second - mean * first, 0)
        moments.third[..., 0, 0, 0] = third - 3 * mean * second + 2 * mean**2 * first
        return moments


def _first(times: Array, fired: Array) -> float:
    return float(times[fired][0]) if fired.any() else math.inf
