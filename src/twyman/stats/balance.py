"""Comparisons of the arms that stay safe on skewed and sparse data, with no third moments to correct by.

Arrays run over [phase, arm], and results over [treatment].
"""

from dataclasses import dataclass

import numpy as np

from twyman.stats.means import linearise, quadratic
from twyman.stats.moments import Array, Moments, divide

_ROUNDING = 1e-9  # a gap this small beside the means is left over from sums in another order


@dataclass(frozen=True)
class Sample:
    """One variable's moments."""

    count: Array
    mean: Array
    second: Array  # the sum of squared deviations

    @classmethod
    def of(cls, moments: Moments, *variables: int) -> "Sample":
        """The sum of these variables, in the total slice of one metric's moments."""
        weights = np.isin(np.arange(moments.mean.shape[-1]), variables).astype(float)
        count, mean, second = (each[0, :, :, 0] for each in (moments.count, moments.mean, moments.second))
        return cls(count, mean @ weights, np.maximum(quadratic(weights, second), 0))

    @classmethod
    def of_ratio(cls, moments: Moments, top: int, bottom: int) -> "Sample":
        """The ratio of two variables' totals, by the delta method about each phase's pooled ratio."""
        count, pair = moments.count[0, :, :, 0], [top, bottom]
        mean, second = moments.mean[0, :, :, 0][..., pair], moments.second[0, :, :, 0][..., pair, :][..., pair]
        ratio, gradient = map(np.nan_to_num, linearise(moments.overall_mean(2)[0, :, :, 0][..., pair]))
        return cls(count, ratio + (mean * gradient).sum(-1), np.maximum(quadratic(gradient, second), 0))


@dataclass(frozen=True)
class Gap:
    control: Array
    treatment: Array
    se: Array

    @property
    def z(self) -> Array:
        """Zero where there is nothing to compare."""
        difference = self.treatment - self.control
        return divide(difference * (np.abs(difference) > _ROUNDING * np.abs(self.control)), self.se)


def gap(sample: Sample) -> Gap:
    """Each treatment against the control, stratified by phase, with the larger of two errors.

    Welch's error is too small when a small arm happens to miss the tail, and that of a permutation test when it
    happens to catch it. Neither is too small where the other is.
    """
    (n_c, n_t), (mean_c, mean_t), (second_c, second_t) = (
        (each[:, :1], each[:, 1:]) for each in (sample.count, sample.mean, sample.second)
    )
    precision = divide(n_c * n_t, n_c + n_t) * (np.minimum(n_c, n_t) > 1)
    weights = divide(precision, precision.sum(0))
    welch = divide(second_c, n_c * (n_c - 1)) + divide(second_t, n_t * (n_t - 1))
    permuted = divide(second_c + second_t + precision * (mean_t - mean_c) ** 2, precision * (n_c + n_t - 1))
    variance = np.maximum((weights**2 * welch).sum(0), (weights**2 * permuted).sum(0))
    return Gap((weights * mean_c).sum(0), (weights * mean_t).sum(0), np.sqrt(variance))
