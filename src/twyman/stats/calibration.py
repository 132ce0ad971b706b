"""Whether independent z-scores from tests with no true effect behave as they should."""

import numpy as np
from scipy.special import bdtrc, betaincinv, kolmogorov, ndtr

from twyman.stats.moments import Array

# The steps in z of the coarsest count that the guards let through are a little under this.
_BLUR = 0.35


def two_sided_p(z: Array) -> Array:
    p: Array = 2 * ndtr(-np.abs(z))
    return p


def rate_interval(hits: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1
    return float(low), float(high)


def excess_p(hits: int, trials: int, rate: float) -> float:
    """The chance of at least this many hits."""
    return float(bdtrc(hits - 1, trials, rate)) if hits else 1.0


def uniformity(z: Array, random: np.random.Generator) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance of the p-values from uniform, and its own p-value.

    A rare count can give only a few distinct p-values, which is no fault. A little noise in z fills those gaps and
    leaves a wrong scale or shape in sight.
    """
    blurred = (z + _BLUR * (random.random(len(z)) - 0.5)) / np.sqrt(1 + _BLUR**2 / 12)
    gaps = np.sort(two_sided_p(blurred)) - np.arange(len(z)) / len(z)
    distance, root = float(max(gaps.max(), 1 / len(z) - gaps.min())), np.sqrt(len(z))
    return distance, float(kolmogorov(distance * (root + 0.12 + 0.11 / root)))  # Stephens's small-sample form
