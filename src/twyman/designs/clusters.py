"""Stratified complete randomisation: clusters that are alike are dealt out among the arms together."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from twyman.stats.moments import Array


def deal(traits: Array, weights: Sequence[float], rng: Generator) -> Array:
    """Each cluster's place among the weights. `traits` runs over [cluster, trait], and may have no trait.

    Every cluster has each arm's share as its chance, and every arm gets its share of the clusters to within one.
    """
    shares = np.array(weights) / sum(weights)
    size = max(math.ceil(round(1 / shares[shares > 0].min(), 9)), 2)
    strata = list(_strata(rng.permutation(len(traits)), traits, size, 0))
    # One draw rounds the running totals, so that what a stratum lacks of an arm the next makes up.
    ends = np.cumsum(shares)[:-1].round(12)
    counts = np.floor(np.outer(np.cumsum([0, *map(len, strata)]), ends) + rng.random())
    arms = np.empty(len(traits), int)
    for members, reached in zip(strata, np.diff(counts, axis=0), strict=True):
        arms[rng.permutation(members)] = np.searchsorted(reached, np.arange(len(members)), side="right")
    return arms


def _strata(members: Array, traits: Array, size: int, depth: int) -> Iterator[Array]:
    """Halves the clusters by each trait in turn, until a part is one stratum."""
    if len(members) < 2 * size:
        yield members
        return
    if traits.shape[1]:
        order = np.roll(traits[members], -depth, axis=1).T[::-1]  # the other traits settle ties
        members = members[np.lexsort(order)]
    for part in np.split(members, [len(members) // size // 2 * size]):
        yield from _strata(part, traits, size, depth + 1)


def lists(names: Sequence[str], arms: Array, variants: Sequence[str]) -> dict[str, Any]:
    """The keys `assigned` and, if there are any, `mixed` of a design."""
    *whole, mixed = (
        [names[place] for place in np.flatnonzero(arms == arm).tolist()] for arm in range(len(variants) + 1)
    )
    return {"assigned": dict(zip(variants, whole, strict=True))} | ({"mixed": mixed} if mixed else {})


def deal_halves(traits: Array, weights: Sequence[float], rng: Generator) -> Array:
    """`deal` for half of the clusters. The others, whose units are randomised one by one, get `len(weights)`."""
    is_whole = deal(traits, [1, 1], rng) == 0
    arms = np.full(len(traits), len(weights))
    arms[is_whole] = deal(traits[is_whole], weights, rng)
    return arms
