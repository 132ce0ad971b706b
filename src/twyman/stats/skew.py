"""The correction for skew (after Hall 1992), which matters when a skewed metric meets unequal arms."""

import numpy as np

from twyman.stats.contrast import over_phases, split
from twyman.stats.means import ARM, linearise, quadratic
from twyman.stats.moments import Array, Moments, divide


def difference_skewness(moments: Moments, weights: Array) -> Array:
    """The skewness of each estimated difference, taking the units' own from its two arms pooled."""
    outcomes = moments.outcomes_only()
    pairs = [outcomes.take([0, arm], ARM).pool(ARM) for arm in range(1, moments.count.shape[ARM])]
    pooled = Moments.concatenate(pairs, ARM)
    _, gradient = linearise(pooled.mean)
    second = divide(quadratic(gradient, pooled.second), pooled.count)
    third = divide(np.einsum("...ijk,...i,...j,...k->...", pooled.third, gradient, gradient, gradient), pooled.count)

    control, treatment = split(divide(np.ones(()), moments.count))
    variance = over_phases(weights**2, second * (treatment + control))
    return divide(over_phases(weights**3, third * (treatment**2 - control**2)), np.maximum(variance, 0) ** 1.5)


def corrected(z: Array, skewness: Array) -> Array:
    """The statistic, transformed to be nearly symmetric."""
    transformed: Array = z + skewness * z**2 / 3 + skewness**2 * z**3 / 27 + skewness / 6
    return transformed


def uncorrected(critical: Array, skewness: Array) -> Array:
    """The inverse of `corrected`, in a form that stays exact as the skewness goes to zero."""
    shifted = critical - skewness / 6
    root = np.cbrt(1 + skewness * shifted)
    original: Array = 3 * shifted / (root**2 + root + 1)
    return original
