"""Whether an effect differs between two spans of the same units' time. Results run over treatments."""

from dataclasses import dataclass

import numpy as np

from twyman.stats.inference import Comparison, compare
from twyman.stats.means import linearise, quadratic
from twyman.stats.moments import Array, Moments, divide

_CLEAR = 3  # standard errors from zero. Nearer, a logarithm is not to be trusted
_Z_95, _Z_999 = 1.96, 3.29
_RARELY = 0.1  # of the units that chance alone would put in both spans


@dataclass(frozen=True)
class Lifts:
    """NaN where there is no honest figure."""

    lift: Array
    low: Array
    high: Array

    @property
    def sign(self) -> Array:
        """Zero where the interval includes no effect."""
        sign: Array = (self.low > 0).astype(int) - (self.high < 0)
        return sign


@dataclass(frozen=True)
class Spanned:
    """One metric in one or two spans. Arrays run over [1, phase, arm, 1]."""

    moments: Moments  # each span's value, or its numerator and denominator
    active: tuple[Array, ...]  # for each span, the units that are not zero in it
    throughout: Array  # those that are not zero in any

    @property
    def is_ratio(self) -> bool:
        return self.moments.outcomes > len(self.active)

    @property
    def expected_throughout(self) -> float:
        """If what a unit does in one span said nothing of the other."""
        return float(divide(self.active[0] * self.active[1], self.moments.count).sum())

    @property
    def rarely_repeats(self) -> bool:
        return bool(self.throughout.sum() <= _RARELY * self.expected_throughout)

    def lifts(self, span: int, scale: Array | float = 1.0, z: float = _Z_95) -> Lifts:
        value, gradient = self._level(span)
        found = self._compare(value * scale, gradient * np.asarray(scale)[..., None], self._is_clear())
        blank = np.where(found.obstacle(np.inf) == 0, 0, np.nan)
        return Lifts(*((each + blank).ravel() for each in found.lift(found.critical(z))))

    def later_lifts_among_those_left(self) -> Lifts:
        """For what a unit can do only once: an arm that did more of it at first has fewer units left to do it."""
        count, (first, second) = self.moments.count, self.active
        hazard = -np.log1p(-np.minimum(divide(second, count - first), 0.99))
        return self.lifts(1, divide(hazard * count, second, 1), _Z_999)

    def relative_z(self) -> Array:
        """For the change in the ratio of the arms."""
        usable = self._is_clear()
        (first, towards_first), (second, towards_second) = (
            (np.where(usable, value, 1), gradient) for value, gradient in map(self._level, (0, 1))
        )
        gradient = towards_second / second[..., None] - towards_first / first[..., None]
        return _guarded(self._compare(np.log(second / first), gradient, usable))

    def absolute_z(self, lengths: tuple[float, float]) -> Array:
        """For the change in the difference of the arms, by the day unless the metric is a ratio."""
        (first, towards_first), (second, towards_second) = map(self._level, (0, 1))
        a, b = (1, 1) if self.is_ratio else lengths
        return _guarded(self._compare(second / b - first / a, towards_second / b - towards_first / a, self._is_clear()))

    def _level(self, span: int) -> tuple[Array, Array]:
        """The span's value and its gradient. A metric that is negative on the whole is taken by its size."""
        width = 1 + self.is_ratio
        own = slice(span * width, (span + 1) * width)
        value, slope = linearise(self.moments.mean[..., own])
        gradient = np.zeros(self.moments.mean.shape)
        gradient[..., own] = slope
        sign = -1 if linearise(self.moments.overall_mean(1, 2)[..., :width])[0].item() < 0 else 1
        return sign * np.nan_to_num(value), sign * np.nan_to_num(gradient)

    def _is_clear(self) -> Array:
        count, second = self.moments.count, self.moments.second
        levels = map(self._level, range(len(self.active)))
        clear = [value * count > _CLEAR * np.sqrt(np.abs(quadratic(gradient, second))) for value, gradient in levels]
        return np.asarray(np.all(clear, axis=0))

    def _compare(self, value: Array, gradient: Array, usable: Array) -> Comparison:
        """By the delta method any such value is a mean over units, and so gets phases, skew and guards as one."""
        gradient = gradient * usable[..., None]
        second = quadratic(gradient, self.moments.second)
        third = np.einsum("...ijk,...i,...j,...k->...", self.moments.third, gradient, gradient, gradient)
        count, mean = self.moments.count * usable, (value * usable)[..., None]
        plain = Moments(count, mean, second[..., None, None], third[..., None, None, None])
        return compare(plain, plain, np.min(self.active, axis=0) * usable)


def _guarded(comparison: Comparison) -> Array:
    return np.where(comparison.obstacle() == 0, comparison.z, np.nan).ravel()
