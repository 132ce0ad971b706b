"""Centred moments, which merge over disjoint sets of units without losing digits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LEFT_OVER = 1e-9  # of the centre: what an engine's sum over many millions of units can be off by
_CANCELLED = 1e-13  # of the standard deviation: what is left of values that add up to nothing


def divide(top: Array, bottom: Array, otherwise: float = 0.0) -> Array:
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    quotient: Array = np.divide(top, bottom, out=np.full(shape, otherwise, float), where=bottom != 0)
    return quotient


def _outer(left: Array, right: Array) -> Array:
    product: Array = left[..., :, None] * right[..., None, :]
    return product


def _third_of_shift(count: Array, shift: Array, second: Array) -> Array:
    """What the third moments gain when they are taken about `mean - shift` instead of the mean."""
    mixed = shift[..., :, None, None] * second[..., None, :, :]
    cube = shift[..., :, None, None] * _outer(shift, shift)[..., None, :, :]
    gain: Array = mixed + mixed.swapaxes(-3, -2) + mixed.swapaxes(-3, -1) + count[..., None, None, None] * cube
    return gain


@dataclass(frozen=True)
class Moments:
    """The moments of k variables in each of an array of groups. An empty group holds zeros.

    The first m variables are outcomes (a value, or a numerator and a denominator) and the rest are covariates.
    """

    count: Array  # [...]
    mean: Array  # [..., k]
    second: Array  # [..., k, k] sums of products of deviations from the mean
    third: Array  # [..., m, m, m] the same for triples of outcomes

    @property
    def outcomes(self) -> int:
        return int(self.third.shape[-1])

    @classmethod
    def of(cls, values: Array, outcomes: int) -> "Moments":
        """From one row a unit."""
        mean = values.mean(axis=0)
        deviations = values - mean
        own = deviations[:, :outcomes]
        return cls(np.array(float(len(values))), mean, deviations.T @ deviations, _outer(own, own).T @ own)

    @classmethod
    def from_shifted(cls, count: Array, centre: Array, mean: Array, second: Array, third: Array) -> "Moments":
        """From moments of the outcomes less `centre`, where `third` sums plain products."""
        m = third.shape[-1]
        centred = third - _third_of_shift(count, mean[..., :m], second[..., :m, :m])
        restored = mean.copy()
        own = mean[..., :m] + centre * (count > 0)[..., None]
        # A mean of zero comes back as rounding, which must not pass for a denominator or the base of a lift.
        spread = np.sqrt(divide(np.abs(second.diagonal(0, -2, -1)[..., :m]), count[..., None]))
        restored[..., :m] = np.where(np.abs(own) < _LEFT_OVER * np.abs(centre) + _CANCELLED * spread, 0, own)
        return cls(count, restored, second, centred)

    @classmethod
    def concatenate(cls, parts: Sequence["Moments"], axis: int) -> "Moments":
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*(part._arrays for part in parts), strict=True)))

    @property
    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.count, self.mean, self.second, self.third

    def _map(self, change: Callable[[Array], Array]) -> "Moments":
        return Moments(*map(change, self._arrays))

    def reshape(self, *shape: int) -> "Moments":
        return self._map(lambda array: array.reshape(*shape, *array.shape[self.count.ndim :]))

    def outcomes_only(self) -> "Moments":
        m = self.outcomes
        return Moments(self.count, self.mean[..., :m], self.second[..., :m, :m], self.third)

    def resized(self, count: Array) -> "Moments":
        """Groups of these sizes, with the same distribution."""
        share = divide(count, self.count)[..., None]
        mean = self.mean * (share > 0)
        return Moments(count, mean, self.second * share[..., None], self.third * share[..., None, None])

    def take(self, indices: Sequence[int], axis: int) -> "Moments":
        return self._map(lambda array: array.take(indices, axis))

    def pool(self, *axes: int) -> "Moments":
        """Merge the groups along these axes (counted from the left), which keep a length of one."""
        mean = self.overall_mean(*axes)
        second, third = (each.sum(axes, keepdims=True) for each in self.about(mean))
        return Moments(self.count.sum(axes, keepdims=True), mean, second, third)

    def overall_mean(self, *axes: int) -> Array:
        weight = self.count[..., None]
        return divide((weight * self.mean).sum(axes, keepdims=True), weight.sum(axes, keepdims=True))

    def about(self, centre: Array) -> tuple[Array, Array]:
        """The second and third moments about another centre, which add up over the groups that share it."""
        m, shift = self.outcomes, self.mean - centre
        second = self.second + self.count[..., None, None] * _outer(shift, shift)
        return second, self.third + _third_of_shift(self.count, shift[..., :m], self.second[..., :m, :m])

    def among(self, everyone: "Moments") -> "Moments":
        """The moments of `everyone`, given these of the units that have rows.

        The last variables are those of `everyone`. The others are zero for each unit without a row.
        """
        m, sparse = self.outcomes, self.mean.shape[-1] - everyone.mean.shape[-1]
        count = np.broadcast_to(everyone.count, self.count.shape)
        silent = count - self.count
        mean = self.mean * divide(self.count, count)[..., None]
        mean[..., sparse:] = everyone.mean
        shift, own = self.mean - mean, self.mean[..., :sparse]

        # Deviations sum to zero over everyone, so the silent units' share follows from the others'.
        second = self.second.copy()
        second[..., :sparse, :] += self.count[..., None, None] * _outer(own, shift)
        second[..., sparse:, :sparse] = second[..., :sparse, sparse:].swapaxes(-1, -2)
        second[..., sparse:, sparse:] = everyone.second

        third = self.third + _third_of_shift(self.count, shift[..., :m], self.second[..., :m, :m])
        third += _third_of_shift(silent, -mean[..., :m], np.zeros((m, m)))
        return Moments(count, mean, second, third)
