"""Tests on the counts of many small groups at once, accurate far into the tails.

Pearson's statistic overstates a surplus where few are expected, and the likelihood ratio overstates a shortfall.
These tests take the smaller of the two.
"""

import numpy as np
from scipy.special import chdtrc, xlogy

from twyman.stats import srm
from twyman.stats.moments import Array, divide


def split_p(counts: Array, weights: Array) -> Array:
    """One look at each group of `counts`, over [group, phase, arm], against the planned weights."""
    expected, planned = srm.expected_counts(counts, weights), weights > 0
    enough = np.asarray(((expected >= srm.FEWEST_EXPECTED) | ~planned).all(-1))
    freedom = (enough * (planned.sum(-1) - 1)).sum(-1)
    statistic = (_misfit(counts, expected, (-1,)) * enough).sum(-1)
    p = np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistic), 1)
    # The sequential test is exact at any size, so it takes the phases that are too small for the other.
    small = srm.sequential_p(counts * ~enough[..., None], weights)
    has_both = (freedom > 0) & (counts * ~enough[..., None]).any((-2, -1))
    return np.asarray(np.minimum(np.minimum(p, small) * (1 + has_both), 1))


def share_z(hits: Array, totals: Array) -> Array:
    """How much commoner each value is in each treatment than in the control, within strata.

    `hits` runs over [stratum, arm, value], and `totals` broadcasts to it. The result runs over [treatment, value],
    and is NaN where too few units are expected for a test.
    """
    cells = np.stack([hits, totals - hits], -1)
    table = np.stack(np.broadcast_arrays(cells[:, 1:], cells[:, :1]), -2)  # [..., treatment or control, hit or not]
    arms, kinds = table.sum(-1, keepdims=True), table.sum(-2, keepdims=True)
    expected = divide(arms * kinds, table.sum((-2, -1), keepdims=True))
    root = np.sign(table - expected)[..., 0, 0] * np.sqrt(_misfit(table, expected, (-2, -1)))
    variance = divide(expected[..., 0, 0] * expected[..., 1, 1], table.sum((-2, -1)))
    z = divide((root * np.sqrt(variance)).sum(0), np.sqrt(variance.sum(0)), np.nan)
    return np.where(expected.min((-2, -1)).sum(0) >= srm.FEWEST_EXPECTED, z, np.nan)


def _misfit(counts: Array, expected: Array, axes: tuple[int, ...]) -> Array:
    pearson = divide((counts - expected) ** 2, expected).sum(axes)
    ratio = 2 * xlogy(counts, divide(counts, expected, 1)).sum(axes)
    return np.asarray(np.maximum(np.minimum(pearson, ratio), 0))
