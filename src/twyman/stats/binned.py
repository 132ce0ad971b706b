"""The quantile estimator of `twyman.stats.quantiles`, over events that are counted in bins instead of ranked.

Bin 2j holds the events that equal mark j, so ties stay exact. Those of bin 2j + 1 are spread evenly up to the next.
"""

import numpy as np

from twyman.stats import quantiles
from twyman.stats.moments import Array, Moments, divide

_MARKS_A_SIDE = 64
_FINEST = 0.05  # of the error that the level would have if events were independent


def independent_error(level: float, events: float) -> float:
    """In places among the ranked events."""
    return float(np.sqrt(level * (1 - level) * events))


def places_to_mark(level: float, events: int) -> list[int]:
    """Dense at the quantile and ever sparser out to both ends, so that an arm of any size is resolved alike."""
    steps = np.geomspace(max(_FINEST * independent_error(level, events), 1), events, _MARKS_A_SIDE)
    places = np.rint(level * (events - 1) + np.concatenate([-steps, [0], steps]))
    return sorted({0, events - 1, *np.clip(places, 0, events - 1).astype(int).tolist()})


def estimate(level: float, marks: Array, events: Array, squares: Array, products: Array, units: Array) -> Array:
    """Each group's units, quantile and variance, stacked first. The tallies run over [group, bin]."""
    reached = events.cumsum(1)
    quantile = _at_level(marks, reached, np.full(len(events), level))

    # The units' counts at or below the quantile are known at the end of a bin: take the nearest.
    place = level * (reached[:, -1] - 1)
    own = _bin_of(reached, place)
    is_early = (own % 2 == 1) & (_pick(reached, own) - place > _pick(events, own) / 2)
    nearest = own - is_early
    squared, crossed = squares.cumsum(1), _pick(products.cumsum(1), nearest)
    sums = np.stack([_pick(reached, nearest), reached[:, -1]], axis=-1)
    plain = np.stack([_pick(squared, nearest), crossed, crossed, squared[:, -1]], axis=-1).reshape(-1, 2, 2)
    count = units.sum(1)
    mean = divide(sums, count[:, None])
    shares = Moments(count, mean, plain - sums[:, :, None] * mean[:, None, :], np.zeros((len(count), 2, 2, 2)))

    low, high = (_at_level(marks, reached, each.ravel()) for each in quantiles.bracket(level, shares.reshape(-1, 1, 1)))
    return np.stack([count, quantile, quantiles.variance(low, high)])


def _at_level(marks: Array, reached: Array, levels: Array) -> Array:
    known = np.isfinite(levels) & (reached[:, -1] > 0)
    position = np.where(known, levels * (reached[:, -1] - 1), 0)
    below, above = (_at_place(marks, reached, side(position)) for side in (np.floor, np.ceil))
    return np.where(known, below + (above - below) * (position % 1), np.nan)


def _at_place(marks: Array, reached: Array, place: Array) -> Array:
    own = _bin_of(reached, place)
    before = np.where(own > 0, _pick(reached, own - 1), 0)
    low, high = marks[own // 2], marks[(own + 1) // 2]
    value: Array = low + (high - low) * (place - before + 1) / (_pick(reached, own) - before + 1)
    return value


def _bin_of(reached: Array, place: Array) -> Array:
    own: Array = (reached[:, :-1] <= place[:, None]).sum(1)
    return own


def _pick(by_bin: Array, bins: Array) -> Array:
    picked: Array = by_bin[np.arange(len(by_bin)), bins]
    return picked
