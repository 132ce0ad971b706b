"""Whether an effect is the same in disjoint groups of units, which run along the last axis.

An equal lift gives unequal differences, and an equal difference gives unequal lifts. So effects count as different
only when they are on both scales.
"""

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from twyman.stats import skew
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Comparison
from twyman.stats.moments import Array, divide


def cochran_p(groups: Comparison) -> Array:
    """The larger p-value of Cochran's Q on differences and on log ratios. NaN unless two groups pass the guards."""
    freedom = (groups.obstacle() == 0).sum(-1) - 1
    on_differences, on_logs = ((each**2).sum(-1) for each in _departures(groups))
    return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), np.fmin(on_differences, on_logs)), np.nan)


def gap_z(pair: Comparison) -> Array:
    """The first of two groups' effects less the second's, on the scale where that is less clear. 0 without a test."""
    on_differences, on_logs = (
        np.sign(z[..., 0] - z[..., 1]) * np.hypot(z[..., 0], z[..., 1]) for z in _departures(pair)
    )
    # Below zero, a larger ratio is a smaller difference.
    on_logs = np.where(np.isnan(on_logs), on_differences, on_logs * np.sign(pair.adjusted.control[..., 0]))
    return weaker(on_differences, on_logs)


def weaker(first: Array, second: Array) -> Array:
    """The z-score nearer to zero, or 0 where they disagree."""
    return np.where(first * second > 0, np.sign(first) * np.minimum(np.abs(first), np.abs(second)), 0)


def _departures(groups: Comparison) -> tuple[Array, Array]:
    """Each group's z-score against the common effect, on each scale. On logs, NaN if a ratio is not positive."""
    usable, means = groups.obstacle() == 0, groups.adjusted
    ratio = divide(means.treatment, means.control)
    has_log = usable & (ratio > 0)
    ratio = np.where(has_log, ratio, 1)
    on_logs = _from_common(np.log(ratio), means.lift_se / ratio, has_log, np.zeros(()))
    return (
        _as_normal(_from_common(means.difference, means.se, usable, groups.skewness), means.freedom),
        np.where((has_log == usable).all(-1, keepdims=True), _as_normal(on_logs, means.freedom), np.nan),
    )


def _as_normal(t: Array, freedom: Array) -> Array:
    """Clusters and pairs pass the guards with fewer degrees of freedom than units can, and their errors are rough."""
    return np.where(freedom < FEWEST_ACTIVE_UNITS - 1, -np.sign(t) * ndtri(stdtr(freedom, -np.abs(t))), t)


def _from_common(effect: Array, se: Array, usable: Array, skewness: Array) -> Array:
    effect, precision = np.where(usable, effect, 0), divide(np.ones(()), np.where(usable, se, 0))
    common = divide((effect * precision**2).sum(-1, keepdims=True), (precision**2).sum(-1, keepdims=True))
    z = skew.corrected((effect - common) * precision, np.where(usable, skewness, 0))
    return np.where(usable.sum(-1, keepdims=True) > 1, z, 0)
