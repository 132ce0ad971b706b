"""What an estimate over its error is measured against: at one look, at any moment, or with no replicates."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import chdtri, fdtrc, ndtr, stdtrit

from twyman.stats import anytime, multiplicity
from twyman.stats.moments import Array

FEWEST_FOR_LENTH = 7  # effects
MAINS_SHARE = 2 / 3  # of alpha. The interactions, which are many and seldom real, share the rest

_DRAWS = 500_000
_HALVINGS = 20


@dataclass(frozen=True)
class Student:
    alpha: float  # two-sided

    def p(self, chi_square: float, contrasts: int, freedom: float) -> float:
        return float(fdtrc(contrasts, freedom, chi_square / contrasts))

    def critical(self, freedom: Array, among: int = 1) -> Array:
        """An interval's half-width in errors, such that `among` of them hold at once."""
        return np.asarray(-stdtrit(freedom, self.alpha / among / 2))

    def adjusted(self, p: Array, correction: str) -> Array:
        """For the number of these tests."""
        return multiplicity.holm(p) if correction == "holm" else multiplicity.bonferroni(p)

    def joint_critical(self, contrasts: int, freedom: float) -> float:
        """The chi-square at which `p` is alpha."""
        low, high = 0.0, np.log(1e6)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.p(np.exp(middle), contrasts, freedom) <= self.alpha else (middle, high)
        return float(np.exp(high))


@dataclass(frozen=True)
class AnyMoment(Student):
    maturity: float
    units: int

    def p(self, chi_square: float, contrasts: int, freedom: float) -> float:
        tail = super().p(chi_square, contrasts, freedom)
        z = np.sqrt((chdtri(contrasts, tail) if tail else chi_square) / contrasts)
        if contrasts == 1:
            return float(anytime.running_p(z, self.maturity, self.units, self.alpha))
        # The mixture's likelihood ratio in several dimensions is the product of those in each.
        return float(anytime.sequence_p(z, self.maturity, 1, self.alpha) ** contrasts)

    def critical(self, freedom: Array, among: int = 1) -> Array:
        z = anytime.running_critical(self.maturity, self.units, self.alpha / among)
        widened = -stdtrit(freedom, ndtr(-z))
        return np.where(np.isinf(widened), z, widened)


@dataclass(frozen=True)
class Lenth(Student):
    """By the statistic's own distribution under no effect. Lenth's t on a third of the effects is too cautious."""

    effects: int

    def p(self, chi_square: float, contrasts: int, freedom: float) -> float:
        return _tail(_null_of_lenth(self.effects, 1), np.sqrt(chi_square))

    def adjusted(self, p: Array, correction: str) -> Array:
        """By the largest of that many. They share one error, which makes the usual corrections far too cautious."""
        single = _null_of_lenth(self.effects, 1)
        sizes = single[-np.rint(p * len(single)).astype(int).clip(1)]
        return np.maximum([_tail(_null_of_lenth(self.effects, len(p)), each) for each in sizes], p)

    def critical(self, freedom: Array, among: int = 1) -> Array:
        single = _null_of_lenth(self.effects, 1)
        return np.full(np.shape(freedom), single[int((1 - self.alpha / among) * len(single))])


def pseudo_error(effects: Array) -> Array:
    """Lenth's (1989), along the last axis: from the median of the effects that are small enough to be noise."""
    sizes = np.sort(np.abs(effects))
    kept = np.maximum((sizes < 2.5 * 1.5 * np.median(sizes, axis=-1, keepdims=True)).sum(-1, keepdims=True), 1)
    low, high = (np.take_along_axis(sizes, place, -1)[..., 0] for place in ((kept - 1) // 2, kept // 2))
    return np.asarray(1.5 * (low + high) / 2)


@cache
def _null_of_lenth(effects: int, among: int) -> Array:
    """Sorted draws of the largest statistic among so many of the effects."""
    draws = np.random.default_rng(0).standard_normal((_DRAWS // effects, effects))
    sizes = np.abs(draws[:, : effects - effects % among]) / pseudo_error(draws)[:, None]
    return np.sort(sizes.reshape(-1, among).max(1))


def _tail(null: Array, size: float) -> float:
    return float((len(null) + 1 - np.searchsorted(null, size)) / (len(null) + 1))
