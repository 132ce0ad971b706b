"""Each treatment against the control, stratified by phase. Arrays run over [metric, treatment, slice]."""

from dataclasses import dataclass

import numpy as np

from twyman.stats.means import ARM, PHASE, Means
from twyman.stats.moments import Array, divide


def split(by_arm: Array) -> tuple[Array, Array]:
    """The control's values, repeated for each treatment, and the treatments'."""
    control, treatments = np.split(by_arm, [1], axis=ARM)
    return np.broadcast_to(control, treatments.shape), treatments


def phase_weights(means: Means) -> Array:
    """Weights by precision, over the phases that can give an error or, failing that, a difference or a mean."""
    control, treatment = split(means.units)
    precision = divide(control * treatment, control + treatment)
    weights = np.zeros(precision.shape)
    for candidate in (
        precision * np.isfinite(np.add(*split(means.mean + means.variance))),
        precision * np.isfinite(np.add(*split(means.mean))),
        control + treatment,
    ):
        weights = np.where(weights.any(PHASE, keepdims=True), weights, candidate)
    return divide(weights, weights.sum(PHASE, keepdims=True))


def over_phases(weights: Array, values: Array) -> Array:
    """The weighted sum, to which a phase of weight zero adds nothing even if it is undefined."""
    total: Array = np.where(weights > 0, weights * values, 0).sum(PHASE)
    return np.where(weights.any(PHASE), total, np.nan)


def counted(weights: Array, by_arm: Array) -> tuple[Array, Array]:
    """Counts for the control and the treatment, over the phases that are compared."""
    control, treatment = split(by_arm)
    return (control * (weights > 0)).sum(PHASE), (treatment * (weights > 0)).sum(PHASE)


@dataclass(frozen=True)
class Contrast:
    control: Array
    treatment: Array
    se: Array  # of the difference
    freedom: Array  # Welch-Satterthwaite
    control_variance: Array
    treatment_variance: Array
    covariance: Array  # adjusted means share the covariates' overall means

    @property
    def difference(self) -> Array:
        difference: Array = self.treatment - self.control
        return difference

    @property
    def z(self) -> Array:
        return divide(self.difference, self.se, np.nan)

    @property
    def lift_se(self) -> Array:
        """By the delta method."""
        ratio = divide(self.treatment, self.control, np.nan)
        variance = self.treatment_variance - 2 * ratio * self.covariance + ratio**2 * self.control_variance
        return divide(np.sqrt(np.maximum(variance, 0)), np.abs(self.control), np.nan)


def contrast(means: Means, weights: Array) -> Contrast:
    squared = weights**2
    variance_c, variance_t = (over_phases(squared, arm) for arm in split(means.variance))
    loading_c, loading_t = split(means.loading)

    def shared(left: Array, right: Array) -> Array:
        return over_phases(squared, (left * right).sum(-1))

    unexplained = variance_c + variance_t
    unsteadiness = over_phases(squared**2, np.add(*split(divide(means.variance**2, means.freedom, np.nan))))
    gap = loading_t - loading_c
    control, treatment = (over_phases(weights, arm) for arm in split(means.mean))
    return Contrast(
        control=control,
        treatment=treatment,
        se=np.sqrt(np.where(unexplained > 0, unexplained + shared(gap, gap), unexplained)),
        freedom=divide(unexplained**2, unsteadiness, np.nan),
        control_variance=variance_c + shared(loading_c, loading_c),
        treatment_variance=variance_t + shared(loading_t, loading_t),
        covariance=shared(loading_c, loading_t),
    )
