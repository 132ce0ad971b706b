"""Stands in for the SQL: moments from NumPy, handed to Twyman's statistics. `parity` checks that the two agree.

`splits` runs over [split, user] and is true for the treatment. Splits and looks take the place of the metric axis.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, permutations

import numpy as np

from calibration.metrics import LEVEL, METRICS, Values, cap
from calibration.population import DAY, DAYS, Population, Visits
from twyman.analysis.measured import Measured
from twyman.stats import quantiles
from twyman.stats.inference import Comparison, compare, compare_quantiles
from twyman.stats.means import Means
from twyman.stats.moments import Array, Moments
from twyman.stats.trees import map_arrays


def comparison(population: Population, name: str, splits: Array, days: Sequence[float] = (DAYS,)) -> Comparison:
    """Of a decision metric, for each day and then each split."""
    values = METRICS[name].values
    if values is None:
        looks = [population.during.before(day * DAY, population.enrolled(day)) for day in days]
        return compare_quantiles(*map_arrays(_stacked, *(_quantiles(visits, splits) for visits in looks)))
    profile = _profile(population, days[0])
    parts = [_summary(population, values, profile, splits, day) for day in days]
    return compare(*map_arrays(_stacked, *parts))


def _stacked(*arrays: Array) -> Array:
    return np.concatenate(arrays)


def measured(names: Sequence[str], compared: Comparison) -> Measured:
    """The caps and the counts of capped users are only for display, so they are left out."""
    nobody = np.zeros((len(names), 1, 2, 1))
    return Measured(names, compared, nobody, nobody, [None] * len(names))


def _profile(population: Population, first_look: float) -> Array:
    entry, history = population.entry / DAY, population.history.count
    active = np.minimum(history, cap(history[entry < first_look]))
    return np.stack([entry, active, active == 0, entry * active])


def _summary(
    population: Population, values: Callable[[Visits], Values], profile: Array, splits: Array, day: float
) -> tuple[Moments, Moments, Array]:
    users = population.enrolled(day)
    now, before = values(population.during.before(day * DAY, users)), values(population.history.before(0, users))
    own, profile = np.nan_to_num(before.capped), profile[:, :users]
    extra = np.isnan(before.capped) if now.is_partial else own * profile[0]
    variables = np.concatenate([now.capped, own, extra, profile])

    kept = np.flatnonzero(~np.isnan(now.raw[0])) if now.is_partial else slice(users)
    raw, treated = now.raw[:, kept], splits[:, kept].astype(float)
    nonzero = _sums((raw[:1] != 0).astype(float), treated)[..., 0]
    return _moments(raw, len(raw), treated), _moments(variables[:, kept], len(raw), treated), nonzero


def _sums(terms: Array, treated: Array) -> Array:
    """Over [split, phase, arm, slice, term]. One product of matrices serves every split."""
    treatment = treated @ terms.T
    return np.stack([terms.sum(1) - treatment, treatment], axis=1)[:, None, :, None]


def _moments(variables: Array, outcomes: int, treated: Array) -> Moments:
    k, users = variables.shape
    pairs = list(combinations_with_replacement(range(k), 2))
    triples = list(combinations_with_replacement(range(outcomes), 3))
    terms = np.empty((1 + k + len(pairs) + len(triples), users))
    terms[0], terms[1 : 1 + k] = 1, variables
    second, third = np.empty((k, k), int), np.empty((outcomes,) * 3, int)  # each product's row of `terms`
    for row, (i, j) in enumerate(pairs, 1 + k):
        np.multiply(variables[i], variables[j], out=terms[row])
        second[i, j] = second[j, i] = row
    for row, triple in enumerate(triples, 1 + k + len(pairs)):
        np.multiply(terms[second[triple[:2]]], variables[triple[2]], out=terms[row])
        for place in permutations(triple):
            third[place] = row

    sums = _sums(terms, treated)
    count, total = sums[..., 0], sums[..., 1 : 1 + k]
    mean = total / count[..., None]
    centred = sums[..., second] - total[..., :, None] * mean[..., None, :]
    return Moments.from_shifted(count, np.zeros(outcomes), mean, centred, sums[..., third])


def _quantiles(visits: Visits, splits: Array) -> tuple[Means, Moments]:
    """For each split and arm: the quantile of the buyers' orders, and their shares of orders at or below it."""
    orders = np.flatnonzero(visits.amount)
    orders = orders[np.argsort(visits.amount[orders])]
    buyers, buyer = np.unique(visits.user[orders], return_inverse=True)
    arms = [np.flatnonzero(own) for split in splits[:, buyers[buyer]] for own in (~split, split)]
    amounts = [visits.amount[orders[own]] for own in arms]
    middle = [_at(each, LEVEL) for each in amounts]

    parts = [
        _shares(buyer[own], each <= at).reshape(1, 1, 1) for own, each, at in zip(arms, amounts, middle, strict=True)
    ]
    shares = Moments.concatenate(parts, axis=0)
    levels = quantiles.bracket(LEVEL, shares).reshape(2, -1).T
    low, high = np.array([_at(each, pair) for each, pair in zip(amounts, levels, strict=True)]).T
    shape = len(splits), 1, 2, 1
    found = shares.count, middle, quantiles.variance(low, high)
    return Means.plain(*(np.reshape(each, shape) for each in found)), shares.reshape(*shape)


def _shares(buyer: Array, is_below: Array) -> Moments:
    counts = np.column_stack([np.bincount(buyer, is_below), np.bincount(buyer)])
    return Moments.of(counts[counts[:, 1] > 0], 2)


def _at(ranked: Array, level: Array | float) -> Array:
    return np.asarray(np.interp(level * (ranked.size - 1), np.arange(ranked.size), ranked))
