"""Matched pairs: the estimate and its error come from the differences within pairs.

Tallies run over [..., arm, pair, (total, size)]. An arm's mean is its total over its size, so regions count by size.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twyman.stats.contrast import Contrast
from twyman.stats.moments import Array, divide
from twyman.stats.permutation import quotient

FEWEST_TO_ADJUST = 4
_CANCELLED = 1e-11
_LEVEL_KNOWN_TO = 1 / 8


def complete(now: Array) -> Array:
    """Over [..., pair]: both regions have something to measure."""
    return np.asarray((now[..., 1] != 0).all(-2))


def _linearised(tallies: Array, kept: Array) -> tuple[Array, Array]:
    """Each arm's mean, and each region's part in its error."""
    total, size = np.moveaxis(tallies * kept[..., None, :, None], -1, 0)
    whole = size.sum(-1, keepdims=True)
    mean = divide(total.sum(-1, keepdims=True), whole, np.nan)
    residual = np.nan_to_num(total - mean * size)
    return mean[..., 0], divide(residual * (np.abs(residual) > _CANCELLED * np.abs(total)), whole)


def contrast(now: Array, before: Array | None = None) -> Contrast:
    """With regions of one size and no `before`, this is the paired t-test.

    Each arm has its own slope on the past (Lin 2013). One for both would take up part of a lift, which grows with a
    region's size. One fitted on the pairs' differences, which matching made small, would be mostly noise.
    """
    kept = complete(now)
    pairs = kept.sum(-1)
    mean, errors = _linearised(now, kept)
    factor = divide(pairs, np.maximum(pairs - 1, 0), np.nan)
    if before is not None:
        past, drifts = _linearised(before, kept)
        gap = past[..., 1] - past[..., 0]
        spreads = (drifts**2).sum(-1)
        spreads *= (np.isfinite(gap) & (pairs >= FEWEST_TO_ADJUST) & spreads.all(-1))[..., None]
        pulls, gap = divide((errors * drifts).sum(-1), spreads) * [-0.5, 0.5], np.nan_to_num(gap)
        mean = mean - pulls * gap[..., None]
        errors = errors - pulls[..., None] * _within(drifts)[..., None, :]
        unsure = gap**2 * divide(np.ones(()), 8 * pairs[..., None] * spreads).sum(-1)  # as the slopes are estimates
        factor *= np.where(spreads.any(-1), (1 + unsure) * (1 + 1 / (2 * pairs - 3)), 1)

    # A large region pulls its arm's mean towards itself, which hides its error: as for clusters, that is undone.
    sizes = now[..., 1] * kept[..., None, :]
    shares = divide(sizes, sizes.sum(-1, keepdims=True))
    errors = errors * np.sqrt(divide(1 - 1 / np.maximum(pairs, 1)[..., None, None], np.maximum(1 - shares, 0), 1))
    within, level = _within(errors), errors.mean(-2)
    within = within * (np.abs(within) > _CANCELLED * np.abs(level))
    # The regions' sizes cancel out of a lift. They are given and not sampled, so however unequal they are, they must
    # not put the control's level in doubt. Counting less of them only widens the lift's interval.
    doubt = np.sqrt(factor * (level**2).sum(-1))
    level = level * np.minimum(divide(_LEVEL_KNOWN_TO * np.abs(mean[..., 0]), doubt), 1)[..., None]
    control, treatment = level - within / 2, level + within / 2
    return Contrast(
        control=mean[..., 0],
        treatment=mean[..., 1],
        se=np.sqrt(factor * (within**2).sum(-1)),
        freedom=np.where(pairs > 1, _freedom(shares.mean(-2)), np.nan),
        control_variance=factor * (control**2).sum(-1),
        treatment_variance=factor * (treatment**2).sum(-1),
        covariance=factor * (control * treatment).sum(-1),
    )


def _freedom(shares: Array) -> Array:
    """One fewer than the pairs, where unequal ones count as fewer."""
    return np.asarray(np.maximum(divide(np.ones(()), (shares**2).sum(-1)).round(9) - 1, 1))


def _within(by_arm: Array) -> Array:
    return np.asarray(by_arm[..., 1, :] - by_arm[..., 0, :])


def correlated(apart: Contrast, above: Array) -> Contrast:
    """Quantiles whose errors were found arm by arm. They move together as the shares of events `above` them do."""
    kept = complete(above)
    pairs, (control, treatment) = kept.sum(-1), np.moveaxis(_linearised(above, kept)[1], -2, 0)
    correlation = divide((control * treatment).sum(-1), np.sqrt((control**2).sum(-1) * (treatment**2).sum(-1)))
    # Both errors are rough, so their ratio is taken from the shares too.
    share = divide((control**2).sum(-1), (control**2 + treatment**2).sum(-1))
    both = apart.control_variance + apart.treatment_variance
    covariance = correlation * both * np.sqrt(share * (1 - share))
    return replace(
        apart,
        se=np.sqrt(np.maximum(both - 2 * covariance, 0)),
        freedom=np.where(pairs > 1, np.fmin(pairs - 1.0, apart.freedom), np.nan),
        covariance=covariance,
    )


def flipped(now: Array, before: Array | None) -> Callable[[Array], Array]:
    """The t of `contrast` for tosses over [draw, pair], which are true where a pair stays as it is."""

    def statistic(tosses: Array) -> Array:
        def dealt(tallies: Array) -> Array:
            return np.where(tosses[:, None, :, None], tallies, tallies[::-1])

        found = contrast(dealt(now), None if before is None else dealt(before))
        difference = found.difference * (np.abs(found.difference) > _CANCELLED * np.abs(found.control))
        return quotient(difference, found.se**2)

    return statistic
