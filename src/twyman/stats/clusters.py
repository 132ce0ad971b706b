"""Errors that hold with few clusters of unequal sizes, and how alike the units of a cluster are.

The moments are those of clusters. Their two outcomes are a cluster's total and its size (or a ratio's denominator).
"""

from dataclasses import dataclass, replace

import numpy as np

from twyman.stats import inference
from twyman.stats.contrast import contrast
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, MOST_SKEWNESS, Comparison
from twyman.stats.means import ARM, UNITS_PER_COVARIATE, Means, arm_means, linearise, quadratic
from twyman.stats.moments import Array, Moments, divide

FEWEST_FOR_A_SHAPE = 60  # clusters in all. With fewer, their skewness is mostly noise
_MOST_LEVERAGE = 0.99


def compare(raw: Moments, capped: Moments, nonzero: Array) -> Comparison:
    """`inference.compare` for clusters. The raw figures stay the plain delta method."""
    plain = inference.compare(raw, _affordable(capped), nonzero)
    return _guarded(replace(plain, adjusted=contrast(robust_means(capped), plain.weights)))


def robust_means(moments: Moments) -> Means:
    """`arm_means` for clusters."""
    moments = _affordable(moments)
    return robust(arm_means(moments), moments)


def compare_quantiles(means: Means, at_or_below: Moments) -> Comparison:
    plain = inference.compare_quantiles(means, at_or_below)
    return _guarded(replace(plain, adjusted=contrast(robust(means, at_or_below), plain.weights)))


def robust(means: Means, moments: Moments) -> Means:
    """In the manner of CR2, with degrees of freedom from the clusters' sizes (Bell and McCaffrey 2002).

    A cluster with a share h of its arm pulls the mean towards itself, so CR2 divides its squared residual by 1 - h.
    The moments give the mean of h weighted by those squares, which stands in for each cluster's own.
    """
    outcomes, count = moments.outcomes_only(), moments.count
    _, gradient = linearise(outcomes.mean)
    size, concentration = outcomes.mean[..., 1], _shares_squared(outcomes)
    excess = divide(quadratic(gradient, outcomes.third[..., 1]), quadratic(gradient, outcomes.second))
    leverage = np.clip(divide(size + excess, count * size), 0, np.minimum(np.sqrt(concentration), _MOST_LEVERAGE))
    fitted = means.units - means.freedom
    return replace(
        means,
        variance=means.variance * divide(count - 1, count * (1 - leverage), 1),
        freedom=np.minimum(np.maximum(divide(np.ones(()), concentration) - fitted, 1), means.freedom),
    )


def _shares_squared(outcomes: Moments) -> Array:
    """The sum of the clusters' squared shares of their arm: one over their number, if they are of one size."""
    count, size = outcomes.count, outcomes.mean[..., 1]
    return divide(outcomes.second[..., 1, 1] + count * size**2, (count * size) ** 2)


def _affordable(moments: Moments) -> Moments:
    """Where the clusters are too few for every covariate, only the first is used: the metric's own past, if any."""
    m, k = moments.outcomes, moments.mean.shape[-1]
    enough = (moments.count >= UNITS_PER_COVARIATE * (k - m + 1)).all(ARM, keepdims=True)
    kept = enough[..., None] | (np.arange(k) <= m)
    return replace(moments, second=moments.second * (kept[..., :, None] & kept[..., None, :]))


def _guarded(found: Comparison) -> Comparison:
    """A cluster's total is nearer normal than one unit's value, so few clusters suffice if half are not zero."""
    is_active = (found.active > 0) & (found.active >= np.minimum(*found.units) / 2)
    bounded = np.clip(found.skewness, -MOST_SKEWNESS, MOST_SKEWNESS)
    return replace(
        found,
        active=np.where(is_active, np.maximum(found.active, FEWEST_ACTIVE_UNITS), found.active),
        skewness=np.where(np.add(*found.units) < FEWEST_FOR_A_SHAPE, bounded, found.skewness),
    )


@dataclass(frozen=True)
class Likeness:
    units: int
    clusters: int
    size_variation: float  # the standard deviation of the clusters' sizes over their mean
    icc: float

    @property
    def design_effect(self) -> float:
        return design_effect(self.units / self.clusters, self.icc, self.size_variation)


def design_effect(size: float, icc: float, size_variation: float = 0) -> float:
    """The variance of a mean over clusters of this mean size, over that of as many independent units."""
    return 1 + max(size * (1 + size_variation**2) - 1, 0) * icc


def likeness(units: Moments, clusters: Moments) -> Likeness | None:
    """The intra-cluster correlation within one metric's phases and arms, by the method of moments.

    The squared residuals of the units, and those of the clusters' totals, each expect a known mix of the variance
    within clusters and that between them. None where the data cannot part the two.
    """
    usable = clusters.count > 1
    if not usable.any():
        return None
    units, clusters = units.outcomes_only(), clusters.outcomes_only()
    n, k, size = units.count, clusters.count, clusters.mean[..., 1]
    of_units = quadratic(linearise(units.mean)[1], units.second)
    of_totals = quadratic(linearise(clusters.mean)[1], clusters.second) * divide(n, k) ** 2
    h2 = _shares_squared(clusters)
    h3 = divide(clusters.third[..., 1, 1, 1] + 3 * size * clusters.second[..., 1, 1] + k * size**3, (k * size) ** 3)
    terms = of_units, n - 1, n * (1 - h2), of_totals, n * (1 - h2), n**2 * (h2 - 2 * h3 + h2**2), n, k, n**2 * h2
    squares, a, b, totals, c, d, members, count, crowding = (float(each[usable].sum()) for each in terms)
    within, between = squares * d - totals * b, totals * a - squares * c
    if not (a * d - b * c > 1e-9 * a * d and within + between > 0):
        return None
    variation = float(np.sqrt(max(crowding * count / members**2 - 1, 0)))
    return Likeness(round(members), round(count), variation, float(np.clip(between / (within + between), 0, 1)))
