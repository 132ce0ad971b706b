"""An exact test of harm that holds at any moment, for the small or stark samples that large-sample tests refuse.

Without an effect, each unit that has a non-zero value is in the treatment with a known chance. The evidence is the
likelihood of the units' arms under any larger chance, mixed uniformly, over their likelihood under the known one.
That is a supermartingale, so it ever reaches 1/a with a chance of at most a (Ville's inequality).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, betaln, xlog1py, xlogy

from twyman.stats.moments import Array, divide

Pair = tuple[Array, Array]  # the control's and the treatment's


def log_evidence(own: Array, others: Array, share: Array) -> Array:
    """That an arm has more than this share of the affected units."""
    with np.errstate(divide="ignore", invalid="ignore"):
        mixed = betaln(own + 1, others + 1) + np.log(betainc(others + 1, own + 1, 1 - share)) - np.log1p(-share)
        evidence = mixed - xlogy(own, share) - xlog1py(others, -share)
    return np.where((share > 0) & (share < 1), evidence, 0)


def log_harm(affected: Pair, means: Pair, splits: Sequence[Pair], sign: Array, tolerance: Array) -> Array:
    """The evidence of harm beyond a relative tolerance. `sign` is 1 where a rise is better, else -1.

    `splits` are what might set the arms' shares without any harm, such as their units or their denominators. Smaller
    values might also make up for more affected units. The treatment gets the kindest of these readings.
    """
    sizes = [divide(mean, count, np.nan) for mean, count in zip(means, affected, strict=True)]
    odds = np.array([divide(treatment, control, np.nan) for control, treatment in [*splits, (sizes[1], sizes[0])]])
    kindest = np.where(sign > 0, np.fmin.reduce(odds), np.fmax.reduce(odds)) * np.maximum(1 - sign * tolerance, 0)
    share = divide(kindest, 1 + kindest, np.nan)
    control, treatment = affected
    evidence = np.where(sign > 0, log_evidence(control, treatment, 1 - share), log_evidence(treatment, control, share))
    # Among negative values, more units need not mean more.
    return np.where((means[0] < 0) | (means[1] < 0), 0, evidence)


def p_value(evidence: Array) -> Array:
    """One-sided, from the logarithm of the evidence."""
    return np.asarray(np.exp(-np.maximum(evidence, 0)))
