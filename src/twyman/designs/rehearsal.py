"""Many imaginary bandits at once, through the allocation and the test that a real one gets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from twyman.designs import thompson
from twyman.stats import batches
from twyman.stats.inference import Comparison, compare
from twyman.stats.moments import Array, Moments, divide

_DRAWS = 500  # the noise in one run's chances averages out over the runs

# From a batch's number and its units by [run, arm], to their rewards and the units that had one.
Rewards = Callable[[int, Array], tuple[Moments, Array]]


@dataclass(frozen=True)
class Played:
    rewards: Moments  # over [run, batch, arm, 1], like `nonzero`
    nonzero: Array

    def first(self, count: int) -> "Played":
        return Played(self.rewards.take(range(count), 1), self.nonzero[:, :count])

    def compared(self) -> Comparison:
        return batches.stabilised(compare(self.rewards, self.rewards, self.nonzero), self.rewards)

    def regret(self, means: Array) -> Array:
        """By run: the reward that a unit lost by not getting the best arm. `means` are true, over [batch, arm]."""
        units = self.rewards.count[..., 0]
        return np.asarray((units * (means.max(1, keepdims=True) - means)).sum((1, 2)) / units.sum((1, 2)))


def play(
    rng: Generator, rewards: Rewards, sizes: Array, arms: int, runs: int, floor: float | None, delay: int = 0
) -> Played:
    """`sizes` are the batches' units, and a reward is known `delay` batches late. No floor means an even split."""
    shares = np.full((runs, arms), 1 / arms)
    parts: list[Moments] = []
    hits: list[Array] = []
    for batch, size in enumerate(sizes):
        if floor and (known := batch - delay) > 0:
            past = Moments.concatenate(parts[:known], 1), np.concatenate(hits[:known], 1)
            chances = thompson.chances(*past, 1, _DRAWS)
            shares = np.where(np.isnan(chances), shares, thompson.floored(chances, floor))
        moments, nonzero = rewards(batch, rng.multinomial(size, shares))
        parts.append(moments.reshape(runs, 1, arms, 1))
        hits.append(nonzero.reshape(runs, 1, arms, 1))
    return Played(Moments.concatenate(parts, 1), np.concatenate(hits, 1))


def conversions(rng: Generator, rates: Array) -> Rewards:
    """`rates` run over [batch, arm]."""

    def rewards(batch: int, units: Array) -> tuple[Moments, Array]:
        hits = rng.binomial(units, rates[batch])
        return of_rates(units, hits), hits

    return rewards


def of_rates(units: Array, hits: Array) -> Moments:
    rate = divide(hits, units)
    second = hits * (1 - rate)
    third = second * (1 - 2 * rate)
    return Moments(units.astype(float), rate[..., None], second[..., None, None], third[..., None, None, None])
