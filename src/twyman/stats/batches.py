"""Comparisons that stay valid when each batch's weights were chosen from the batches before it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twyman.stats import skew, srm
from twyman.stats.contrast import contrast
from twyman.stats.inference import Comparison
from twyman.stats.means import ARM, PHASE, Means, arm_means
from twyman.stats.moments import Array, Moments, divide


def stabilised(comparison: Comparison, capped: Moments) -> Comparison:
    """The batches' z-scores are added up (Zhang, Janson and Murphy 2020), each times the root of its batch's size.

    Weights by precision would let a lucky start decide how much the later batches count. Here a batch adds as much
    variance however it was split. The weights come from counts alone: a rate's estimated error moves with its
    estimate, which would bias every batch the same way.
    """
    weights = np.sqrt(comparison.weights * capped.count.sum(ARM, keepdims=True))
    weights = divide(weights, weights.sum(PHASE, keepdims=True))
    adjusted = contrast(arm_means(capped), weights)
    return replace(comparison, weights=weights, adjusted=adjusted, skewness=skew.difference_skewness(capped, weights))


def gain_over_even(means: Means, shares: Array) -> tuple[Array, Array, Array]:
    """A unit's mean under an even split, and the gain over that with its error. `shares` run over [phase, arm].

    Each batch is judged by its own means, which had no say in its weights, so luck does not pass for a gain.
    """
    served = shares[..., None] > 0
    is_known = (np.isfinite(means.mean + means.variance) | ~served).all(ARM, keepdims=True)
    sizes = means.units.sum(ARM, keepdims=True) * is_known
    portions = divide(sizes, sizes.sum(PHASE, keepdims=True), np.nan)
    even = portions * served / served.sum(1, keepdims=True)
    surplus = portions * shares[..., None] - even
    mean, variance = np.nan_to_num(means.mean), np.nan_to_num(means.variance)
    cells = PHASE, ARM
    return (even * mean).sum(cells), (surplus * mean).sum(cells), np.sqrt((surplus**2 * variance).sum(cells))


def split_p(test: Callable[[Array, Array], Array | float | None], counts: Array, weights: Array) -> float | None:
    """A test from `srm`, on each batch and on their total. Many batches would hide a small, steady loss.

    The total varies less than one draw with the average weights would, so that test errs on the safe side.
    """
    totals = counts.sum(0)[None], srm.expected_counts(counts, weights).sum(0)[None]
    tested = [(counts, weights), totals] if counts.any() else [(counts, weights)]  # no units have no average weights
    found = [float(p) for each in tested if (p := test(*each)) is not None]
    return min(len(found) * min(found), 1) if found else None
