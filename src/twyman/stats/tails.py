"""What lies above a cap, and whether the largest values belong with the rest."""

import numpy as np

from twyman.stats.balance import Sample
from twyman.stats.moments import Array, divide

MOST_APART = 100
SPACINGS = 30  # below a gap, which say how wide the gaps in this tail usually are

_FEWEST_SPACINGS = 8
_SMALLEST_GAP = 2  # as a ratio of neighbouring values
_NARROWEST_SPACING = 0.2  # ties, as among counts or prices, must not make every step look like a gap


def excess(raw: Sample, capped: Sample, cap: float, touched: Array) -> Sample:
    """The part of each unit's value beyond the cap. A unit that has any is at the cap, which gives the covariance."""
    mean = (raw.mean - capped.mean) * (touched > 0)
    second = raw.second - capped.second - 2 * raw.count * (np.abs(mean) * cap - mean * capped.mean)
    if_equal = raw.count * mean**2 * np.maximum(divide(raw.count, touched) - 1, 0)
    return Sample(raw.count, mean, np.maximum(second, if_equal) * (touched > 0))


def apart(sizes: Array) -> tuple[int, float]:
    """How many of these positive values, the largest first, stand above the most surprising gap, and its p-value.

    In a Pareto tail, k times the log of the gap under the k-th value is exponential, with one mean for every k.
    Lighter tails have narrower gaps at the top, so the test is cautious for them.
    """
    gaps = -np.diff(np.log(sizes))
    spacings = gaps * np.arange(1, len(sizes))
    best = 0, 1.0
    for place in np.flatnonzero(gaps[:MOST_APART] >= np.log(_SMALLEST_GAP)):
        count, usual = int(place) + 1, spacings[place + 1 : place + 1 + SPACINGS]
        if len(usual) >= _FEWEST_SPACINGS:
            p = (1 + spacings[place] / max(usual.sum(), _NARROWEST_SPACING * len(usual))) ** -len(usual)
            # The shares 1 / (k (k + 1)) of the level add up to one over every place that the gap could have.
            best = min(best, (count, float(p) * count * (count + 1)), key=lambda each: each[1])
    return best
