"""Random splits of buckets of units. Each run becomes a slice, so the estimators judge all of them at once."""

import math

import numpy as np

from twyman.stats.means import linearise, quadratic
from twyman.stats.moments import Array, Moments, divide

_RUNS_A_PASS = 500  # bounds the memory of the splits as floats
_CANCELLED = 1e-10  # a difference this small beside its terms is rounding


class Splits:
    """Each run assigns every bucket independently, and compares the control with one treatment, taken in turn."""

    def __init__(self, weights: Array, buckets: int, runs: int, random: np.random.Generator) -> None:
        """`weights` runs over [phase, arm], with the control first."""
        shares = weights / weights.sum(1, keepdims=True)
        treatments = np.flatnonzero(shares[:, 1:].any(0)) + 1
        self.runs, turns = runs, np.resize(treatments, runs)
        self._members = np.empty((len(shares), 2, runs, buckets), dtype=bool)
        for phase, run in np.ndindex(len(shares), runs):
            draws = random.random(buckets)
            self._members[phase, :, run] = draws < shares[phase, 0], draws >= 1 - shares[phase, turns[run]]

    def add(self, values: Array, phase: int) -> Array:
        """From [bucket, column] to each arm's sums, over [arm, run, column]."""
        members = self._members[phase].reshape(-1, len(values))
        passes = range(0, len(members), _RUNS_A_PASS)
        sums = np.concatenate([members[first : first + _RUNS_A_PASS].astype(float) @ values for first in passes])
        return sums.reshape(2, -1, values.shape[1])

    def totals(self, *arrays: Array) -> list[Array]:
        """From [metric, phase, 1, bucket, ...] to [metric, phase, arm, run, ...], all in one product a phase."""
        metrics, phases, _, buckets = arrays[0].shape[:4]
        flat = np.concatenate([each.reshape(metrics, phases, buckets, -1) for each in arrays], axis=-1)
        by_phase = [self.add(flat[:, phase].swapaxes(0, 1).reshape(buckets, -1), phase) for phase in range(phases)]
        sums = np.moveaxis(np.stack(by_phase).reshape(phases, 2, -1, metrics, flat.shape[-1]), 3, 0)
        ends = np.cumsum([math.prod(each.shape[4:]) for each in arrays])
        parts = np.split(sums, ends[:-1], axis=-1)
        return [part.reshape(*sums.shape[:4], *each.shape[4:]) for part, each in zip(parts, arrays, strict=True)]

    def moments(self, buckets: Moments) -> Moments:
        """Sums about a common centre add up over buckets, and keep the digits that plain sums would lose."""
        m, centre = buckets.outcomes, buckets.overall_mean(3)
        first = buckets.count[..., None] * (buckets.mean - centre)
        count, first, squares, third = self.totals(buckets.count, first, *buckets.about(centre))
        shift = divide(first, count[..., None])
        second = squares - first[..., :, None] * shift[..., None, :]

        # The estimators must see a constant, or a zero, as exactly that.
        varies = np.einsum("...ii->...i", second) > _CANCELLED * np.einsum("...ii->...i", squares)
        second *= varies[..., :, None] & varies[..., None, :]
        mean = (centre + shift) * (count > 0)[..., None]
        mean[np.abs(mean) <= _CANCELLED * np.abs(centre)] = 0
        return Moments(count, mean, second, Moments.from_shifted(count, np.zeros(m), shift, second, third).third)


def dominance(buckets: Moments) -> Array:
    """For each metric, the share of its variance that comes from one bucket."""
    outcomes = buckets.outcomes_only()
    centre = outcomes.overall_mean(3)
    spread = np.nan_to_num(quadratic(linearise(centre)[1], outcomes.about(centre)[0]))
    return divide(spread.max((1, 2, 3)), spread.sum((1, 2, 3)))
