"""Each arm's mean and its variance, with regression adjustment (Lin's estimator, which generalises CUPED).

Arrays run over [metric, phase, arm, slice]. A mean is a ratio with no denominator, so both share every line.
"""

from dataclasses import dataclass

import numpy as np

from twyman.stats.moments import Array, Moments, divide

PHASE, ARM = 1, 2
UNITS_PER_COVARIATE = 10  # with fewer, fitted slopes add noise that the variance does not show

_ROUNDING = 1e-12  # a variance this small beside its terms is left over from cancellation
_RESOLUTION = 1e-14  # a spread this small beside the mean is left over from rounding


@dataclass(frozen=True)
class Means:
    units: Array
    mean: Array  # NaN where it is undefined
    variance: Array  # of the mean, given the covariates; NaN with under two units
    freedom: Array  # degrees of freedom
    # [..., p]: how the mean moves with the covariates' overall means, scaled by those means' errors.
    loading: Array

    @classmethod
    def plain(cls, units: Array, mean: Array, variance: Array) -> "Means":
        return cls(units, mean, variance, units - 1, np.zeros((*units.shape, 0)))


def linearise(mean: Array) -> tuple[Array, Array]:
    """The metric's value at these outcome means, and its gradient (the delta method)."""
    if mean.shape[-1] == 1:
        return mean[..., 0], np.ones_like(mean)
    inverse = divide(np.ones(()), mean[..., 1], np.nan)
    ratio = mean[..., 0] * inverse
    return ratio, np.stack([inverse, -ratio * inverse], axis=-1)


def quadratic(vector: Array, matrix: Array) -> Array:
    form: Array = np.einsum("...i,...ij,...j->...", vector, matrix, vector)
    return form


def arm_means(moments: Moments) -> Means:
    """Adjusted for whichever covariates the moments hold."""
    m, units = moments.outcomes, moments.count
    everyone = moments.pool(ARM)
    inverse, rank = _inverse_spread(moments)
    slopes = inverse @ moments.second[..., m:, :m]
    imbalance = moments.mean[..., m:] - everyone.mean[..., m:]
    mean, gradient = linearise(moments.mean[..., :m] - np.einsum("...p,...pm->...m", imbalance, slopes))

    own = moments.second[..., :m, :m]
    residual = quadratic(gradient, own - moments.second[..., :m, m:] @ slopes)
    noise = _ROUNDING * quadratic(np.abs(gradient), np.abs(own)) + units * (_RESOLUTION * mean) ** 2
    freedom = units - rank - 1
    variance = divide(np.where(residual <= noise, 0, residual), units * np.maximum(freedom, 0), np.nan)
    # The slopes have errors too. They matter when few of an arm's units have a history, or its imbalance is large.
    variance *= 1 + units * quadratic(imbalance, inverse)

    error_of_overall = divide(everyone.second[..., m:, m:], (everyone.count * (everyone.count - 1))[..., None, None])
    loading = np.einsum("...qp,...pm,...m->...q", _root(error_of_overall), slopes, gradient)
    return Means(units, np.where(units > 0, mean, np.nan), variance, freedom, loading)


def _spectrum(matrix: Array, usable: Array) -> tuple[Array, Array, Array]:
    """Scales, eigenvalues and eigenvectors of the correlations, so that the covariates' units do not matter."""
    scale = np.sqrt(np.maximum(np.einsum("...ii->...i", matrix), 0)) * usable
    values, vectors = np.linalg.eigh(divide(matrix, scale[..., :, None] * scale[..., None, :]))
    return scale, np.where(values > 1e-9, values, 0), vectors


def _root(matrix: Array) -> Array:
    """R such that R'R is the matrix."""
    scale, values, vectors = _spectrum(matrix, np.ones(()))
    root: Array = np.sqrt(values)[..., :, None] * vectors.swapaxes(-1, -2) * scale[..., None, :]
    return root


def _inverse_spread(moments: Moments) -> tuple[Array, Array]:
    """The pseudo-inverse [..., p, p] of the covariates' second moments within each arm, and its rank."""
    m, units = moments.outcomes, moments.count
    spread = moments.second[..., m:, m:]
    varies = np.einsum("...ii->...i", spread) > units[..., None] * (_ROUNDING * moments.mean[..., m:]) ** 2
    scale, values, vectors = _spectrum(spread, varies)
    rank = (values > 0).sum(-1)

    # Adjusting one arm and not another would keep the imbalance that adjustment is meant to remove.
    enough = ((units >= UNITS_PER_COVARIATE * (rank + 1)) | (rank == 0)).all(ARM, keepdims=True)
    directions = divide(vectors, scale[..., :, None])
    inverse = divide(directions, values[..., None, :]) @ directions.swapaxes(-1, -2)
    return inverse * enough[..., None, None], rank * enough
