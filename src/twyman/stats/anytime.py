"""Tests that stay valid however often they are looked at. `n` counts the units so far in both arms.

Both rest on the likelihood ratio of a normal mixture (Robbins 1970), whose variance is `u` squared standard errors.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from twyman.stats.exact import p_value
from twyman.stats.moments import Array, divide

HARM_SCALES = 10.0 ** np.arange(1, 8)  # one mixture for each, so that the alarm sees from the first minutes

_EARLY_PART = 0.1
_LARGEST_Z = 1e100  # its square is still finite
_NEWTON_STEPS = 8


def sequence_critical(n: Array | float, tuning: Array | float, alpha: float) -> Array:
    """The confidence sequence's half-width in standard errors. It is narrowest at `tuning` units."""
    return np.sqrt(_squared_z_at(-np.log(alpha), _tuned(n, tuning, alpha)))


def sequence_p(z: Array | float, n: Array | float, tuning: Array | float, alpha: float = 0.05) -> Array:
    """Two-sided. The tuning depends on `alpha`: pass the interval's, or the two may disagree."""
    return p_value(_log_ratio(_squared(z), _tuned(n, tuning, alpha)))


def harm_p(z: Array | float, n: Array | float) -> Array:
    """Two-sided: the alarm at the one-sided level `a` fires when z is harmful and this is at most `2a`."""
    return p_value(_log_mean(_log_ratio(_squared(z)[..., None], _harm_mixtures(n))))


def harm_critical(n: Array | float, a: float) -> Array:
    """The |z| at which the alarm at the one-sided level `a` fires."""
    u, target = _harm_mixtures(np.where(np.equal(n, 0), np.nan, n)), -np.log(2 * a)
    # The evidence is convex in z², so Newton's method descends safely from where one mixture alone is enough.
    squared = _squared_z_at(target + np.log(len(HARM_SCALES)), u).min(-1)
    for _ in range(_NEWTON_STEPS):
        ratios = _log_ratio(squared[..., None], u)
        squared = squared - (_log_mean(ratios) - target) / (softmax(ratios, axis=-1) * _slope(u)).sum(-1)
    return np.where(np.equal(n, 0), np.inf, np.sqrt(squared))


def running_p(z: Array | float, maturity: Array | float, n: Array | float, alpha: float = 0.05) -> Array:
    """Two-sided, by a sequence that has come `maturity` times as far as it is tuned to.

    Such a sequence is blind in its first hours, so the alarm's mixture gets a small part of the level.
    """
    tuned = sequence_p(z, maturity, 1, alpha * (1 - _EARLY_PART)) / (1 - _EARLY_PART)
    return np.asarray(np.minimum(np.minimum(tuned, harm_p(z, n) / _EARLY_PART), 1))


def running_critical(maturity: float, n: Array | float, alpha: float) -> Array:
    """The |z| at which `running_p` is `alpha`."""
    tuned = sequence_critical(maturity, 1, alpha * (1 - _EARLY_PART))
    return np.asarray(np.minimum(tuned, harm_critical(n, alpha * _EARLY_PART / 2)))


def _tuned(n: Array | float, tuning: Array | float, alpha: float) -> Array:
    u: Array = divide(np.asarray(n), np.asarray(tuning), np.nan) * (np.log1p(-2 * np.log(alpha)) - 2 * np.log(alpha))
    return u


def _harm_mixtures(n: Array | float) -> Array:
    u: Array = np.asarray(n)[..., None] / HARM_SCALES
    return u


def _squared(z: Array | float) -> Array:
    return np.asarray(np.minimum(np.abs(z), _LARGEST_Z) ** 2)


def _slope(u: Array) -> Array:
    slope: Array = u / (2 * (1 + u))
    return slope


def _log_ratio(squared_z: Array, u: Array) -> Array:
    ratio: Array = squared_z * _slope(u) - np.log1p(u) / 2
    return ratio


def _squared_z_at(log_ratio: float, u: Array) -> Array:
    return divide(log_ratio + np.log1p(u) / 2, _slope(u), np.inf)


def _log_mean(logs: Array) -> Array:
    mean: Array = logsumexp(logs, axis=-1) - np.log(logs.shape[-1])
    return mean
