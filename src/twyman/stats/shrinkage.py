"""The effect to expect after launch: estimates shrunk by a prior that mixes zero-mean normals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from twyman.stats.moments import Array, divide

WIDTHS = np.array([0.25, 0.5, 1, 2, 4, 8, 16])  # the components' standard deviations, in units of the scale
DEFAULT_WEIGHTS = (0.20, 0.20, 0.20, 0.20, 0.12, 0.06, 0.02)
FEWEST_EXPERIMENTS = 20
DEFAULT_WORTH = 10  # in a fit, the default weights count for this many experiments
TAIL = 0.025  # on each side of the interval

_FITTING_ROUNDS = 100
_TOLERANCE = 1e-6  # of a last move, in standard deviations; Newton's error after it is far smaller
_MOST_ITERATIONS = 60


@dataclass(frozen=True)
class Prior:
    scale: float | Array  # with no history, the standard error projected to the planned end
    weights: tuple[float, ...] = DEFAULT_WEIGHTS
    experiments: int = 0  # that it was fitted to


@dataclass(frozen=True)
class Posterior:
    mean: Array
    low: Array
    high: Array
    chance_positive: Array
    expected_shortfall: Array  # E[max(-effect, 0)]
    expected_excess: Array  # E[max(effect, 0)]


def fit_prior(lifts: Array, ses: Array) -> Prior | None:
    """From past experiments on one metric; None if too few of them have an estimate and an error."""
    lifts, ses = np.asarray(lifts, dtype=float), np.asarray(ses, dtype=float)
    usable = _usable(lifts, ses)
    if usable.sum() < FEWEST_EXPERIMENTS:
        return None
    lifts, ses = lifts[usable], ses[usable]
    scale = float(np.median(ses))
    z, variances = lifts / ses, _prior_variances(scale / ses)
    weights = default = np.array(DEFAULT_WEIGHTS)
    for _ in range(_FITTING_ROUNDS):
        weights = (_memberships(z, variances, weights).sum(1) + DEFAULT_WORTH * default) / (len(z) + DEFAULT_WORTH)
    return Prior(scale, tuple(weights.tolist()), len(z))


def fit_lift_prior(lifts: Array, ses: Array) -> Prior | None:
    """Fitted to log ratios. A lift's own error grows with the lift, which would shrink large winners too hard."""
    return fit_prior(*_as_log_ratio(lifts, ses))


def lift_posterior(lift: Array | float, se: Array | float, prior: Prior) -> Posterior:
    """In lifts, under the default prior or one from `fit_lift_prior`."""
    if not prior.experiments:
        return posterior(lift, se, prior)
    found = posterior(*_as_log_ratio(np.asarray(lift), np.asarray(se)), prior)
    mean, low, high, fall, rise = np.expm1(
        [found.mean, found.low, found.high, -found.expected_shortfall, found.expected_excess]
    )
    return Posterior(mean, low, high, found.chance_positive, -fall, rise)


def _as_log_ratio(lift: Array, se: Array) -> tuple[Array, Array]:
    ratio = np.where(lift > -1, 1 + lift, np.nan)
    return np.log(ratio), se / ratio


def posterior(estimate: Array | float, se: Array | float, prior: Prior) -> Posterior:
    """NaN wherever the estimate is not finite, or the error or the prior's scale is not positive."""
    estimates, ses, scales = np.broadcast_arrays(estimate, se, prior.scale)
    usable = _usable(estimates, ses) & _usable(estimates, scales)
    unit = ses[usable]
    effect = _update(estimates[usable] / unit, _prior_variances(scales[usable] / unit), np.array(prior.weights))
    opposite = _Mixture(effect.weights, -effect.means, effect.sds)

    def placed(values: Array) -> Array:
        everywhere = np.full(usable.shape, np.nan)
        everywhere[usable] = values
        return everywhere

    return Posterior(
        mean=placed(effect.mean() * unit),
        low=placed(effect.quantile(TAIL) * unit),
        high=placed(-opposite.quantile(TAIL) * unit),
        chance_positive=placed(effect.chance_positive()),
        expected_shortfall=placed(opposite.positive_part() * unit),
        expected_excess=placed(effect.positive_part() * unit),
    )


@dataclass(frozen=True)
class _Mixture:
    """Mixtures of normals over [component, result]."""

    weights: Array
    means: Array
    sds: Array

    def mean(self) -> Array:
        return self._average(self.means)

    def chance_positive(self) -> Array:
        return np.minimum(self._average(ndtr(self.means / self.sds)), 1)

    def positive_part(self) -> Array:
        z = self.means / self.sds
        return self._average(self.means * ndtr(z) + self.sds * _density(z))

    def quantile(self, level: float) -> Array:
        """Newton's method, bisecting where it leaves the bracket, as it can between two modes."""
        by_component = self.means + ndtri(level) * self.sds
        low, high, x = by_component.min(0), by_component.max(0), self._average(by_component)
        tolerance = _TOLERANCE * self._average(self.sds)
        quantiles, pending, mixture = x.copy(), np.arange(len(x)), self
        for _ in range(_MOST_ITERATIONS):
            excess, newton = mixture._newton_step(x, level)
            low, high = np.where(excess < 0, x, low), np.where(excess > 0, x, high)
            better = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            quantiles[pending] = better
            moving = np.abs(better - x) > tolerance[pending]
            if not moving.any():
                break
            x, low, high, pending = better[moving], low[moving], high[moving], pending[moving]
            mixture = _Mixture(mixture.weights[:, moving], mixture.means[:, moving], mixture.sds[:, moving])
        return quantiles

    def _newton_step(self, x: Array, level: float) -> tuple[Array, Array]:
        """How far x is past the level, and the next guess. On the probit scale the curve is nearly straight."""
        z = (x - self.means) / self.sds
        probit = ndtri(np.clip(self._average(ndtr(z)), 1e-15, 1 - 1e-15))
        slope = self._average(_density(z) / self.sds) / _density(probit)
        excess = probit - ndtri(level)
        return excess, x - divide(excess, slope, np.nan)

    def _average(self, values: Array) -> Array:
        average: Array = np.einsum("ij,ij->j", self.weights, values)
        return average


def _update(z: Array, variances: Array, weights: Array) -> _Mixture:
    """The posterior of the effect, in standard errors."""
    kept = variances / (variances + 1)
    return _Mixture(_memberships(z, variances, weights), kept * z, np.sqrt(kept))


def _prior_variances(scale: Array) -> Array:
    variances: Array = (WIDTHS[:, None] * scale) ** 2
    return variances


def _memberships(z: Array, variances: Array, weights: Array) -> Array:
    """The chance that each result came from each component."""
    log_weights = np.log(weights, out=np.full(len(weights), -np.inf), where=weights > 0)
    chances: Array = softmax(log_weights[:, None] - (z**2 / (variances + 1) + np.log1p(variances)) / 2, axis=0)
    return chances


def _usable(estimates: Array, spreads: Array) -> Array:
    usable: Array = np.isfinite(estimates) & np.isfinite(spreads) & (spreads > 0)
    return usable


def _density(z: Array) -> Array:
    density: Array = np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
    return density
