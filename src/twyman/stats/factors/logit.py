"""Logistic regression on grouped counts."""

import numpy as np
from scipy.special import expit, logit

from twyman.stats.moments import Array

_MOST_STEPS = 25
_TOLERANCE = 1e-10


def log_odds(matrix: Array, trials: Array, rates: Array) -> tuple[Array, Array] | None:
    """The coefficients and their errors. None where one is infinite, as for a level without a success."""
    linear = logit((trials * rates + 0.5) / (trials + 1))
    for _ in range(_MOST_STEPS):
        fitted = np.clip(expit(linear), 1e-15, 1 - 1e-15)
        spread = fitted * (1 - fitted)
        weighted = matrix.T * trials * spread
        covariance = np.linalg.pinv(weighted @ matrix, hermitian=True)
        coefficients = covariance @ weighted @ (linear + (rates - fitted) / spread)
        before, linear = linear, matrix @ coefficients
        if np.abs(linear - before).max() < _TOLERANCE:
            return coefficients, np.sqrt(np.diag(covariance))
    return None
