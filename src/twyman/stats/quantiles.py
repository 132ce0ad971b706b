"""The error of an event-level quantile when units were randomised (Deng, Knoblich and Lu 2018)."""

import numpy as np

from twyman.stats.means import arm_means
from twyman.stats.moments import Array, Moments

_REACH = 1.959963984540054


def bracket(level: float, at_or_below: Moments) -> Array:
    """The two levels, stacked first, whose quantiles enclose this one; NaN where they leave (0, 1).

    `at_or_below` holds each unit's count of events at or below the quantile, over its count of all events.
    """
    reach = _REACH * np.sqrt(arm_means(at_or_below).variance)
    levels = np.stack([level - reach, level + reach])
    return np.where((levels[0] > 0) & (levels[1] < 1), levels, np.nan)


def variance(low: Array, high: Array) -> Array:
    """From the quantiles at the bracket's levels; NaN where ties leave no width."""
    return np.where(high > low, ((high - low) / (2 * _REACH)) ** 2, np.nan)
