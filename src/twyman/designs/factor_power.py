"""What each question about factors costs, beside an A/B test of the same change."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from twyman.stats import power
from twyman.stats.factors import quadratic
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.yardsticks import MAINS_SHARE
from twyman.stats.moments import Array

_SMALL = 0.01  # an effect, in standard deviations, at which the ratio of two sizes has settled


@dataclass(frozen=True)
class Question:
    name: str
    spread: float  # its variance, over that of an even A/B test on the same units
    part: float  # of alpha

    def design(self, variance: float, alpha: float, *, sequential: bool) -> power.Design:
        return power.Design(variance * self.spread, alpha=alpha * self.part, sequential=sequential)

    def cost(self, alpha: float) -> float:
        """How many times the units of an A/B test it needs."""
        designs = (each.design(1, alpha, sequential=False) for each in (self, AB_TEST))
        own, usual = (power.units_needed(each, _SMALL, power.DEFAULT_POWER) for each in designs)
        return own / usual


AB_TEST = Question("An A/B test, for comparison", 1, 1)


def of_factorial(layout: Layout) -> Iterator[Question]:
    """For an even split. Factors with as many levels as each other cost the same."""
    sizes = [len(each) for each in layout.levels]
    interactions = len(layout.terms) - len(sizes)
    part = (MAINS_SHARE if interactions else 1) / len(sizes)
    for size in sorted(set(sizes)):
        name = "A main effect" + (f", between two of {size} levels" if max(sizes) > 2 else "")
        yield Question(name, power.split_cost(1 / size, 1 / size), part)
    pairs = [sizes[a] * sizes[b] for a, b in combinations(range(len(sizes)), 2) if (a, b) in layout.aliases]
    if pairs:
        # A difference of two differences, between four groups that each hold this share of the units.
        spread = 2 * power.split_cost(1 / max(pairs), 1 / max(pairs))
        yield Question("An interaction of two factors", spread, (1 - MAINS_SHARE) / interactions)
    yield _one_cell([1.0] * len(layout.places))


def of_surface(layout: Layout, weights: Sequence[float]) -> Iterator[Question]:
    """For the first factor. The designs treat them all alike."""
    points = quadratic.Region.of(layout).points
    matrix = np.column_stack([np.ones(len(points)), quadratic.columns(points)])
    covariance = np.linalg.inv(matrix.T * np.divide(weights, math.fsum(weights)) @ matrix)[1:, 1:]
    reach = np.eye(points.shape[1])[0]
    low, high = quadratic.columns(reach * points[:, 0].min()), quadratic.columns(reach * points[:, 0].max())

    def spread(contrast: Array) -> float:
        return float(contrast @ covariance @ contrast) / 4

    yield Question("A slope: one end of a range against the other", spread(high - low), 1)
    yield Question("A curve: the centre against the two ends", spread((high + low) / 2), 1)
    yield _one_cell(weights)


def _one_cell(weights: Sequence[float]) -> Question:
    total = math.fsum(weights)
    spread = power.split_cost(weights[0] / total, min(weights[1:]) / total)
    return Question("One cell against the control", spread, 1 / (len(weights) - 1))
