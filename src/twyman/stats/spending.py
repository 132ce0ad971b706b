"""Boundaries for daily looks: cubic alpha spending on calendar days, with a reserve for running past the plan."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from twyman.stats.moments import Array, divide

FIRST_LOOK_DAY = 7
RESERVE = 0.05  # the share of alpha kept for looks after the planned end
FUTILE_CHANCE = 0.02  # the predictive probability of a win under which we advise stopping

# Looks closer than this count as this far apart, which bounds the grid and can only lower the error rate.
_SMALLEST_STEP = 0.02
# Eight Gauss-Legendre nodes in every three standard deviations give the boundaries to better than 1e-6.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_PANEL_WIDTH = 3
_TOLERANCE = 1e-7
_MOST_ITERATIONS = 50


def spent(t: Array | float, alpha: float) -> Array:
    """The error allowed on each side once the share `t` of the planned days has passed."""
    share = np.where(np.less_equal(t, 1), (1 - RESERVE) * np.power(t, 3.0), 1 - RESERVE / np.maximum(t, 1))
    return np.asarray(alpha / 2 * share)


def information(days: Array, units: Array, variances: Array) -> Array:
    """Relative to the first look, over [..., look]. `variances` are per unit, pooled over the arms.

    The fastest of three clocks sets each step, since returning users add data after enrolment has flattened.
    """
    clocks = np.stack(np.broadcast_arrays(days, units, np.multiply(units, variances, dtype=float)))
    growth = np.ones(clocks.shape)
    growth[..., 1:] = divide(clocks[..., 1:], clocks[..., :-1], np.nan)
    # fmax passes over a clock that is undefined, as the variance is before a metric's first event.
    return np.cumprod(np.fmax.reduce(growth, initial=1), axis=-1)


def boundaries(days: Array, information: Array, planned_days: float, alpha: float) -> Array:
    """The |z| that is significant at each look. A look with no error to spend gets infinity."""
    budgets = np.diff(spent(np.divide(days, planned_days), alpha), prepend=0)
    looks = np.flatnonzero(budgets > 0)
    steps = _steps(np.asarray(information, dtype=float)[looks]).tolist()
    critical, paths = np.full(len(budgets), np.inf), _AT_THE_START
    for k, look in enumerate(looks):
        critical[look] = level = _boundary(paths, steps[k], budgets[look])
        if k + 1 < len(looks):
            paths = _surviving(paths, steps[k], level, min(steps[k], steps[k + 1]))
    return critical


@lru_cache(maxsize=256)
def steady_boundaries(planned_days: float, alpha: float) -> Array:
    """Under steady traffic, at each day from the first look to the planned end. Shared, so read-only."""
    days = np.append(np.arange(FIRST_LOOK_DAY, planned_days), planned_days)
    critical = boundaries(days, days, planned_days, alpha)
    critical.flags.writeable = False
    return critical


def futility_line(day: Array | float, planned_days: float, alpha: float) -> Array:
    """The z under which a win is unlikely. NaN except in the second half of the plan."""
    t = np.divide(day, planned_days)
    t = np.where((t >= 0.5) & (t < 1), t, np.nan)
    final = steady_boundaries(planned_days, alpha)[-1]
    return np.asarray(final * np.sqrt(t) + ndtri(FUTILE_CHANCE) * np.sqrt(1 - t))


def _steps(information: Array) -> Array:
    """The standard deviation of each look's z, given the z before it."""
    fresh = divide(np.diff(information, prepend=0), information, 1)
    steps: Array = np.sqrt(np.clip(fresh, _SMALLEST_STEP**2, 1))
    return steps


@dataclass(frozen=True, eq=False)
class _Paths:
    """Where the A/A tests that have crossed no boundary stand: masses on a rising, symmetric grid of z."""

    z: Array
    mass: Array

    def boundary(self, step: float, budget: float) -> float:
        """The level that these paths exceed at the next look with probability `budget`."""
        centres = self._centres(step)
        # The log of the probability is concave, so Newton's method descends safely from an upper bound.
        level = min(-ndtri(budget), centres[-1] - step * ndtri(budget))
        for _ in range(_MOST_ITERATIONS):
            gap = (centres - level) / step
            crossing, density = ndtr(gap) @ self.mass, _normal_density(gap, step) @ self.mass
            move = np.log(crossing / budget) * crossing / density
            level += move
            if abs(move) < _TOLERANCE:
                break
        return float(level)

    def surviving(self, step: float, boundary: float, detail: float) -> "_Paths":
        """Those inside the boundary at the next look, on a grid that resolves the standard deviation `detail`."""
        z, weights = _quadrature(boundary, _PANEL_WIDTH * detail)
        mass = weights * (_normal_density((z[:, None] - self._centres(step)) / step, step) @ self.mass)
        return _Paths(np.concatenate([-z[::-1], z]), np.concatenate([mass[::-1], mass]))

    def _centres(self, step: float) -> Array:
        centres: Array = self.z * np.sqrt(1 - step**2)
        return centres


# Each look asks for the boundaries of all the looks before it again, and finds their steps here.
_AT_THE_START = _Paths(z=np.zeros(1), mass=np.ones(1))
_boundary = lru_cache(maxsize=2048)(_Paths.boundary)
_surviving = lru_cache(maxsize=2048)(_Paths.surviving)


def _normal_density(standardised: Array, sd: float) -> Array:
    # The floor keeps exp away from subnormal numbers, on which it is many times slower.
    density: Array = np.exp(np.maximum(-0.5 * standardised**2, -600)) / (sd * np.sqrt(2 * np.pi))
    return density


def _quadrature(end: float, widest_panel: float) -> tuple[Array, Array]:
    """Nodes and weights that integrate from zero to `end`."""
    panels = int(np.ceil(end / widest_panel))
    half_width = end / panels / 2
    nodes = half_width * (2 * np.arange(panels)[:, None] + 1 + _NODES)
    return nodes.ravel(), np.tile(half_width * _NODE_WEIGHTS, panels)
