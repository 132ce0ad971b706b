"""Tests that deal the variants again, as the design might have, and see how often a difference is as large.

A lot is what is dealt: a unit, a cluster or a bucket of them. It has a total and a size (or a ratio's denominator).
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from twyman.stats.moments import Array, divide

BOUNDLESS = 1e6  # a statistic this large has no error but rounding
CENTRES = np.arange(-8, 9) / 2

_NUMBERS_A_PASS = 2_000_000
_TIED = 1e-7  # engines round differently, and must agree on which draws equal what was seen
_CANCELLED = 1e-11


class Draw(Protocol):
    """Arrangements run over [draw, lot], and are true for the treated."""

    @property
    def possible(self) -> float: ...

    def every(self) -> Iterator[Array]: ...

    def chances(self, arrangements: Array) -> Array:
        """In proportion to their probabilities."""

    def some(self, count: int, random: np.random.Generator) -> Array: ...


@dataclass(frozen=True)
class Shuffle:
    """Each phase keeps its number of treated lots."""

    treated: Array
    phases: Sequence[slice]

    @property
    def possible(self) -> float:
        return math.prod(math.comb(len(self.treated[each]), int(self.treated[each].sum())) for each in self.phases)

    def every(self) -> Iterator[Array]:
        lots = range(len(self.treated))
        choices = (itertools.combinations(lots[each], int(self.treated[each].sum())) for each in self.phases)
        for chosen in itertools.product(*choices):
            yield np.bincount(list(itertools.chain(*chosen)), minlength=len(lots)) > 0

    def chances(self, arrangements: Array) -> Array:
        return np.ones(len(arrangements))

    def some(self, count: int, random: np.random.Generator) -> Array:
        return np.hstack([random.permuted(np.tile(self.treated[each], (count, 1)), axis=1) for each in self.phases])


@dataclass(frozen=True)
class Coins:
    """Each lot is treated independently, with its own chance."""

    chance: Array

    @property
    def possible(self) -> float:
        return 1 << len(self.chance)

    def every(self) -> Iterator[Array]:
        return map(np.array, itertools.product((False, True), repeat=len(self.chance)))

    def chances(self, arrangements: Array) -> Array:
        return np.asarray(np.where(arrangements, self.chance, 1 - self.chance).prod(1))

    def some(self, count: int, random: np.random.Generator) -> Array:
        return np.asarray(random.random((count, len(self.chance))) < self.chance)


@dataclass(frozen=True)
class Replayed:
    statistic: float
    p_value: float
    draws: int
    is_exact: bool
    shares: Array  # of the draws, nearest each of `CENTRES`


def replay(statistic: Callable[[Array], Array], seen: Array, draw: Draw, most: int, width: int = 1) -> Replayed:
    """Two-sided. `statistic` maps arrangements to numbers, and needs about `width` numbers a lot to do so."""
    is_exact, size = draw.possible <= most, max(1, _NUMBERS_A_PASS // (len(seen) * width))
    if is_exact:
        every = draw.every()
        passes: Iterator[Array] = map(np.array, iter(lambda: list(itertools.islice(every, size)), []))
        parts = [(statistic(each), draw.chances(each)) for each in passes]
    else:
        random = np.random.default_rng(0)
        counts = (min(size, most - first) for first in range(0, most, size))
        # What was seen counts as one more draw, so the p-value is valid and never zero.
        passes = itertools.chain([seen[None]], (draw.some(count, random) for count in counts))
        parts = [(statistic(each), np.ones(len(each))) for each in passes]
    values, weights = map(np.concatenate, zip(*parts, strict=True))
    observed = float(statistic(seen[None])[0])
    beyond = np.abs(values) >= abs(observed) - _TIED * max(abs(observed), 1)
    nearest = np.searchsorted((CENTRES[1:] + CENTRES[:-1]) / 2, values)
    shares = np.bincount(nearest, weights, len(CENTRES)) / weights.sum()
    p = min(float(weights[beyond].sum() / weights.sum()), 1)
    return Replayed(observed, p, len(values) if is_exact else most, is_exact, shares)


def quotient(difference: Array, variance: Array) -> Array:
    """A difference over its error. Without an error, any difference is as large as can be."""
    t = np.where(variance > 0, divide(difference, np.sqrt(np.abs(variance))), np.sign(difference) * BOUNDLESS)
    return np.asarray(np.clip(t, -BOUNDLESS, BOUNDLESS))


def studentised(lots: Array, phases: Sequence[slice]) -> Callable[[Array], Array]:
    """Welch's t by the delta method over [lot, (total, size)], with the phases weighted by precision.

    Dividing by the error keeps the test right when the arms differ in spread and not in mean (Chung and Romano 2013).
    """
    terms = []
    for total, size in (lots[each].T for each in phases):
        y = total - size * divide(total.sum(), size.sum())
        y[np.abs(y) <= _CANCELLED * np.abs(total)] = 0
        terms.append(np.column_stack([np.ones(len(y)), y, size, y * y, y * size, size * size]))

    def statistic(arrangements: Array) -> Array:
        difference, variance = np.zeros((2, len(arrangements)))
        for phase, own in zip(phases, terms, strict=True):
            treated = arrangements[:, phase].astype(float) @ own
            n, y, size, yy, ys, ss = np.moveaxis(np.stack([own.sum(0) - treated, treated]), -1, 0)
            weight = n.prod(0) / len(own) * (np.abs(size) > _CANCELLED * np.abs(own[:, 2]).sum()).all(0)
            mean = divide(y, size)
            squares = np.maximum(yy - 2 * mean * ys + mean**2 * ss, 0)
            difference += weight * (mean[1] - mean[0])
            variance += weight**2 * divide(squares * n, size**2 * (n - 1)).sum(0)
        return quotient(difference, variance)

    return statistic
