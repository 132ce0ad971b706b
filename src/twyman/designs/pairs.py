"""Matching regions into pairs, and tossing each pair's coin.

`series` has a row for each region and a column for each date. A pair is two row numbers.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from twyman.designs import matching

Series = NDArray[np.float64]
Pairs = matching.Pairs


def distances(series: Series) -> Series:
    """The squared gap between log levels, plus the variance of the gap between movements about those levels.

    Each part counts in units of its median, so that neither drowns the other. Every level must be above zero.
    """
    levels = series.mean(1)
    moves = series / levels[:, None] - 1
    products = moves @ moves.T
    own = np.diag(products)
    parts = np.subtract.outer(np.log(levels), np.log(levels)) ** 2, np.maximum(own + own[:, None] - 2 * products, 0)
    above = np.triu_indices(len(series), 1)
    # The floor keeps rounding errors from counting as differences.
    return np.asarray(sum(each / max(np.median(each[above]), each.mean() / 100, 1e-12) for each in parts))


def match(series: Series) -> Pairs:
    """The closest pair first. Of an odd number of regions, one is in none."""
    return matching.match(distances(series))


def toss(pairs: Pairs, rng: np.random.Generator) -> Pairs:
    """Each pair in the order of its own fair coin: the control's region, then the treatment's."""
    return rng.permuted(pairs, axis=1)


def correlations(series: Series, pairs: Pairs) -> Series:
    """NaN where a region never moves."""
    first, second = (each - each.mean(1, keepdims=True) for each in series[pairs.T])
    with np.errstate(invalid="ignore"):
        return np.asarray((first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1)))


def detectable_lift(before: Series, during: Series, pairs: Pairs, alpha: float, power: float) -> float:
    """Of a two-sided test, from each region's totals in a pretend test and before it, where nothing was changed.

    The variance over all tosses is the sum of the pairs' squared gaps, after what the earlier totals predict.
    """
    before, during = before[pairs], during[pairs]
    surprises = during - before * during.sum() / before.sum()
    se = np.linalg.norm(surprises[:, 1] - surprises[:, 0]) / (during.sum() / 2)
    return float(special.stdtrit(len(pairs) - 1, [1 - alpha / 2, power]).sum() * se)
