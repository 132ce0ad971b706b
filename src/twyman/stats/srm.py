"""Tests of unit counts against planned weights. Both arguments run over [phase, arm]."""

import numpy as np
from scipy.special import chdtrc, gammaln, logsumexp, xlogy

from twyman.stats.moments import Array, divide

ONE_LOOK_LEVEL = 0.001
SEQUENTIAL_LEVEL = 0.002
CONCENTRATIONS = np.array([1e2, 1e3, 1e4, 1e5])
FEWEST_EXPECTED = 5  # below this the chi-square approximation fails


def expected_counts(counts: Array, weights: Array) -> Array:
    expected: Array = counts.sum(-1, keepdims=True) * _shares(weights)
    return expected


def chi_square_p(counts: Array, weights: Array) -> float | None:
    """Over the phases that have enough units; None if none has."""
    expected, planned = expected_counts(counts, weights), weights > 0
    if counts[~planned].any():
        return 0.0
    enough = ((expected >= FEWEST_EXPECTED) | ~planned).all(-1)
    freedom = (planned[enough].sum(-1) - 1).sum()
    if freedom == 0:
        return None
    return float(chdtrc(freedom, divide((counts - expected) ** 2, expected)[enough].sum()))


def sequential_p(counts: Array, weights: Array) -> Array:
    """Valid at any number of looks (Lindon and Malek 2022). `counts` may have leading axes, such as the look."""
    shares, planned = _shares(weights), weights > 0
    concentration = CONCENTRATIONS[:, None]
    seen = counts[..., None, :, :] * planned
    prior = np.where(planned, concentration[..., None] * shares, 1)
    by_arm = gammaln(prior + seen) - gammaln(prior) - xlogy(seen, shares)
    log_factor = (gammaln(concentration) - gammaln(concentration + seen.sum(-1)) + by_arm.sum(-1)).sum(-1)
    p = np.exp(np.minimum(np.log(len(CONCENTRATIONS)) - logsumexp(log_factor, axis=-1), 0))
    return np.where((counts * ~planned).any((-2, -1)), 0, p)


def _shares(weights: Array) -> Array:
    return divide(weights, weights.sum(-1, keepdims=True))
