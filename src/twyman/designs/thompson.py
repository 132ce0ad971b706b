"""Thompson sampling in batches: the chance that each arm is best, and the weights that follow from it."""

import numpy as np

from twyman.stats.inference import FEWEST_ACTIVE_UNITS
from twyman.stats.means import arm_means
from twyman.stats.moments import Array, Moments, divide

DRAWS = 20_000
PRIOR_UNITS = 30  # the belief that the arms are alike is worth this many units of each


def chances(reward: Moments, nonzero: Array, sign: int, draws: int = DRAWS) -> Array:
    """Over [metric, arm], from the totals of [metric, batch, arm, slice]. NaN with too few rewards to tell.

    `sign` is 1 where a rise is better, else -1. The same data always give the same chances.
    """
    mean, covariance, spread = _posterior(reward)
    noise = np.random.default_rng(0).standard_normal((draws // 2, mean.shape[-1]))
    drawn = mean[:, None] + np.concatenate([noise, -noise]) @ np.linalg.cholesky(covariance).swapaxes(-1, -2)
    best = (sign * drawn).argmax(-1)
    found = np.stack([(best == arm).mean(-1) for arm in range(mean.shape[-1])], -1)
    is_known = (nonzero[..., 0].sum((1, 2)) >= FEWEST_ACTIVE_UNITS) & (spread > 0)
    return np.where(is_known[:, None], found, np.nan)


def floored(chance: Array, floor: float) -> Array:
    """Each arm gets the floor, and the rest is dealt out by the chances."""
    return np.asarray(floor + (1 - floor * chance.shape[-1]) * chance)


def _posterior(reward: Moments) -> tuple[Array, Array, Array]:
    """Of the arms' effects, in standard deviations of a unit; and that deviation.

    Each batch has a baseline of its own, so arms are compared only within batches and drift cancels.
    """
    means = arm_means(reward.take([0], 3))
    is_known = np.isfinite(means.mean + means.variance)
    units, mean, variance, freedom = (
        np.where(is_known, each, 0)[..., 0] for each in (means.units, means.mean, means.variance, means.freedom)
    )
    squares, freedom = (variance * units * freedom).sum(1), freedom.sum(1)
    spread = np.sqrt(divide(squares.sum(-1), freedom.sum(-1)))
    # An arm that has had no reward yet shows no variance, and must not pass for certain.
    own = (divide(squares, spread[:, None] ** 2) + PRIOR_UNITS) / (freedom + PRIOR_UNITS)
    precision = units / np.maximum(own, 0.25)[:, None]
    within = divide(precision, precision.sum(-1, keepdims=True))
    gaps = divide(mean - (within * mean).sum(-1, keepdims=True), spread[:, None, None])
    information = (precision.sum(1) + PRIOR_UNITS)[..., None] * np.eye(units.shape[-1])
    covariance = np.linalg.inv(information - np.einsum("mbi,mbj->mij", precision, within))
    return np.einsum("mij,mj->mi", covariance, (precision * gaps).sum(1)), covariance, spread
