"""From a contrast to p-values and intervals, or to the reason why there are none."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from twyman.stats import skew
from twyman.stats.contrast import Contrast, contrast, counted, phase_weights
from twyman.stats.means import Means, arm_means
from twyman.stats.moments import Array, Moments, divide

MOST_SKEWNESS = 0.3
FEWEST_ACTIVE_UNITS = 20
_Z_OF_SMALLEST_DOUBLE = 38.5


class Obstacle(IntEnum):
    """Why there is no honest estimate. The first that applies is the one reported."""

    NONE = 0
    EMPTY_ARM = 1
    UNDEFINED = 2
    LONE_UNIT = 3
    NO_ACTIVITY = 4
    NO_VARIANCE = 5
    FEW_ACTIVE = 6
    NO_INTERVAL = 7
    SKEWED = 8


@dataclass(frozen=True)
class Comparison:
    """All that is known of each treatment against the control, over [metric, treatment, slice]."""

    weights: Array  # by phase too
    units: tuple[Array, Array]
    raw: Contrast
    adjusted: Contrast
    variance_reduction: Array
    skewness: Array
    active: Array  # the non-zero units that the smaller arm expects

    def obstacle(self, most_skewness: float = MOST_SKEWNESS) -> Array:
        smaller = np.minimum(*self.units)
        reasons = {
            Obstacle.EMPTY_ARM: smaller == 0,
            Obstacle.UNDEFINED: ~np.isfinite(self.adjusted.difference),
            Obstacle.LONE_UNIT: smaller == 1,
            Obstacle.NO_ACTIVITY: self.active == 0,
            Obstacle.NO_VARIANCE: self.adjusted.se == 0,
            Obstacle.FEW_ACTIVE: self.active < FEWEST_ACTIVE_UNITS,
            Obstacle.NO_INTERVAL: ~np.isfinite(self.adjusted.se),
            Obstacle.SKEWED: ~(np.abs(self.skewness) <= most_skewness),
        }
        return np.select(list(reasons.values()), list(reasons), Obstacle.NONE)

    @property
    def z(self) -> Array:
        """Corrected for skew, and moved from Student's scale to the normal one."""
        t = skew.corrected(self.adjusted.z, self.skewness)
        tail = stdtr(self.adjusted.freedom, -np.abs(t))
        z: Array = np.sign(t) * np.where(tail > 0, -ndtri(tail), np.maximum(np.abs(t), _Z_OF_SMALLEST_DOUBLE))
        return z

    def critical(self, z: Array | float) -> Array:
        """A normal critical value on Student's scale, for `interval` and `lift`."""
        value = -stdtrit(self.adjusted.freedom, ndtr(np.negative(z)))
        return np.where(np.isinf(value), z, value)  # a tail too small for a double

    def interval(self, critical: Array) -> tuple[Array, Array]:
        below, above = self._reach(critical)
        return self.adjusted.difference - below * self.adjusted.se, self.adjusted.difference + above * self.adjusted.se

    def lift(self, critical: Array) -> tuple[Array, Array, Array]:
        """The relative lift and its limits: NaN unless the control is clearly above zero."""
        below, above = self._reach(critical)
        low, high = fieller(self.adjusted, below)[0], fieller(self.adjusted, above)[1]
        lift = divide(self.adjusted.difference, self.adjusted.control, np.nan)
        blank = np.where(np.isfinite(low + high), 0, np.nan)
        return lift + blank, low + blank, high + blank

    def _reach(self, critical: Array) -> tuple[Array, Array]:
        return skew.uncorrected(critical, self.skewness), -skew.uncorrected(-critical, self.skewness)


def compare(raw: Moments, capped: Moments, nonzero: Array) -> Comparison:
    """Compare means or ratios. `capped` holds the covariates, and `nonzero` counts units in each arm."""
    plain = arm_means(raw)
    weights = phase_weights(plain)
    adjusted = contrast(arm_means(capped), weights)
    unadjusted = contrast(arm_means(capped.outcomes_only()), weights)
    control, treatment = counted(weights, plain.units)
    return Comparison(
        weights=weights,
        units=(control, treatment),
        raw=contrast(plain, weights),
        adjusted=adjusted,
        variance_reduction=1 - divide(adjusted.se, unadjusted.se, 1) ** 2,
        skewness=skew.difference_skewness(capped, weights),
        active=divide(np.minimum(control, treatment) * np.add(*counted(weights, nonzero)), control + treatment),
    )


def compare_means(means: Means) -> Comparison:
    """Compare figures that come with their own variance, and no skewness."""
    weights = phase_weights(means)
    plain, units = contrast(means, weights), counted(weights, means.units)
    zeros = np.zeros(plain.se.shape)
    return Comparison(weights, units, plain, plain, zeros, zeros, np.minimum(*units))


def compare_quantiles(means: Means, at_or_below: Moments) -> Comparison:
    """A quantile falls as the share of events below it rises, so it has that share's skewness, reversed."""
    plain = compare_means(means)
    return replace(plain, skewness=-skew.difference_skewness(at_or_below, plain.weights))


def welch_p(plain: Contrast) -> Array:
    p: Array = 2 * stdtr(plain.freedom, -np.abs(plain.z))
    return p


def fieller(means: Contrast, critical: Array) -> tuple[Array, Array]:
    """The lifts at which the test of `treatment - (1 + lift) * control` is on the edge of significance."""
    # Solving for the lift rather than the ratio keeps the digits of a tiny lift on a large mean.
    squared = critical**2
    a = means.control**2 - squared * means.control_variance
    b = means.difference * means.control - squared * (means.covariance - means.control_variance)
    c = means.difference**2 - squared * means.se**2
    a = np.where((a > 0) & (means.control > 0), a, np.nan)
    reach = np.sqrt(np.maximum(b**2 - a * c, 0))
    return (b - reach) / a, (b + reach) / a
