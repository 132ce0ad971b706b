"""When the quick watch cries harm or mismatch. Times are in seconds.

Each window of time is tested by itself, so that a long healthy past cannot drown a fresh incident.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twyman.analysis.boundaries import ALARM_BUDGET, MOST_ALARM_SKEWNESS
from twyman.stats import anytime, exact, srm
from twyman.stats.inference import Obstacle, compare
from twyman.stats.moments import Array, Moments, divide

WINDOWS = (300, 3600, 21_600)  # each length is laid end to end from the first exposure
INCIDENT = 0.1  # a later window sees only a part of the run, where a smaller dip may be made up elsewhere
OEC_INCIDENT = 0.5  # and a treatment that wins may well bring purchases forward from it
PROMPT = 60  # a window takes late events for at least this long after its end
STRAGGLING = 10  # the least that harm waits for events that might explain it
STALLED = 300  # and how long it waits for an arm that has sent nothing since
MISMATCH_BUDGET = 0.002
LEAST_WAIT = 900  # for late exposures
LONGEST_SILENCE = 7200  # of a whole arm, that late exposures may explain

_USUAL_RUN = 14 * 86_400
_USUAL_GAP = 2  # between two clients' deliveries
_UNITS_PER_AFFECTED = 10


@dataclass(frozen=True)
class Contests:
    """Each is one metric, treatment and window. Arrays run over [contest] or [contest, (control, treatment)]."""

    moments: Moments  # of the units' numerators and denominators. A plain mean's denominator is 1
    affected: Array  # units whose numerator is not zero
    planned: Array  # the arms' weights
    sign: Array  # 1 where a rise is better, else -1
    tolerance: Array
    share: Array  # of the budget

    @property
    def means(self) -> Array:
        return divide(self.moments.mean[..., 0], self.moments.mean[..., 1], np.nan)


def window_share(length: int, place: Array | int) -> Array:
    """Of a metric and treatment's budget. The first window takes half, and the endless others share the rest."""
    usual = _USUAL_RUN / length
    return np.where(np.equal(place, 0), 1, usual / ((place - 1 + usual) * (place + usual))) / (2 * len(WINDOWS))


def tolerated(guardrails: Mapping[str, float | None], metric: str, place: Array | int) -> Array:
    incident = INCIDENT if metric in guardrails else OEC_INCIDENT
    return np.asarray(np.maximum(guardrails.get(metric) or 0, incident * np.greater(place, 0)))


def slack(gap: float, elapsed: float) -> float:
    """How far off an arm may seem, if it reports `gap` later than the other, in a window that is `elapsed` old."""
    return 2 * gap / max(elapsed, 1)


def harm_p(contests: Contests) -> Array:
    """Corrected for every other contest of the run, past or to come. The alarm fires at ALARM_BUDGET or less."""
    means, moments, sign = contests.means, contests.moments, contests.sign
    worst = 1 - sign * contests.tolerance * np.where(means[:, 0] < 0, -1, 1)
    shifted = _with_control_scaled(moments, worst).reshape(-1, 1, 2, 1)
    comparison = compare(shifted, shifted, contests.affected.reshape(-1, 1, 2, 1))
    gain = sign * comparison.z.ravel()
    # Units that enrolled long ago are no measure of how much a window knows.
    size = _UNITS_PER_AFFECTED * contests.affected.sum(-1)
    is_harmful = (comparison.obstacle(MOST_ALARM_SKEWNESS).ravel() == Obstacle.NONE) & (gain < 0)
    large_sample = np.where(is_harmful, anytime.harm_p(np.nan_to_num(gain), size) / 2, 1)

    splits = [_pair(each) for each in (contests.planned, moments.count, moments.count * moments.mean[..., 1])]
    evidence = exact.log_harm(_pair(contests.affected), _pair(means), splits, sign, contests.tolerance)
    stark = np.where(comparison.obstacle().ravel() == Obstacle.NONE, 1, exact.p_value(evidence))
    return np.asarray(np.minimum(2 * np.minimum(large_sample, stark) / contests.share, 1))


def is_harm(p: Array) -> Array:
    return p <= ALARM_BUDGET


@dataclass(frozen=True)
class Arrivals:
    """How each arm's exposures, or its events for one metric, have come in."""

    delays: Moments  # until receipt
    latest: Array  # the time of the last one

    def gap(self, arms: list[int]) -> float:
        """How much later one of these arms reports than another, beyond chance."""
        count, mean = self.delays.count[arms], self.delays.mean[arms, 0]
        reach = 2 * divide(np.sqrt(self.delays.second[arms, 0, 0]), count)
        low, high = (mean - reach)[count > 0], (mean + reach)[count > 0]
        return float(max(low.max(initial=-np.inf) - high.min(initial=np.inf) - _USUAL_GAP, 0))

    def straggling(self, arms: list[int]) -> float:
        """Twice the slowest arm's longer delays, if the arms' delays differ."""
        if not self.gap(arms):
            return 0
        spread = np.sqrt(divide(self.delays.second[arms, 0, 0], self.delays.count[arms]))
        return float(2 * (self.delays.mean[arms, 0] + 3 * spread).max())

    def settled(self, arms: list[int], now: float, lag: float) -> float:
        """Up to this time, no arm's exposures can still be on their way more than another's."""
        wait = max(LEAST_WAIT, lag, self.straggling(arms))
        return float(min(now - wait, max(self.latest[arms].min(), now - LONGEST_SILENCE)))


def patience(arrivals: Iterable[Arrivals], arms: list[int], lag: float) -> float:
    """How long harm waits for late data. Only a declared `lag` can make that longer than a mismatch's least wait."""
    return max(STRAGGLING, lag, *(min(each.straggling(arms), LEAST_WAIT) for each in arrivals))


def mismatch_p(counts: Array, weights: Array) -> Array:
    """Over [..., phase, arm], without aborted arms: the others keep their buckets, and so their ratio."""
    return srm.sequential_p(counts, weights)


def _pair(by_arm: Array) -> exact.Pair:
    return by_arm[:, 0], by_arm[:, 1]


def _with_control_scaled(moments: Moments, factor: Array) -> Moments:
    scale = np.ones(moments.mean.shape)
    scale[:, 0, 0] = factor
    return replace(
        moments,
        mean=moments.mean * scale,
        second=np.einsum("...ij,...i,...j->...ij", moments.second, scale, scale),
        third=np.einsum("...ijk,...i,...j,...k->...ijk", moments.third, scale, scale, scale),
    )
