"""A quadratic over numeric factors. Points are in coded units: the centre is 0, and a design's cube is at ±1."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from twyman.stats.factors.layout import Layout, as_numbers
from twyman.stats.factors.linear import Model, wald
from twyman.stats.moments import Array

_CLIMBING_STEPS = 500
_RAYS, _HALVINGS = 60, 10
_FARTHEST = 10.0  # in coded units. A region that reaches this far says nothing more


@dataclass(frozen=True)
class Region:
    """Where the cells lie."""

    centre: Array
    step: Array  # one coded unit
    values: Array  # [cell, factor], in the factors' own units

    @classmethod
    def of(cls, layout: Layout) -> "Region":
        values = np.array([[float(each) for each in layout.setting(cell).values()] for cell in layout.places])
        centre = (values.min(0) + values.max(0)) / 2
        step = np.array([_commonest(each) for each in np.abs(values - centre).T])
        return cls(centre, step, values)

    @cached_property
    def points(self) -> Array:
        return np.asarray((self.values - self.centre) / self.step)

    def natural(self, point: Array) -> Array:
        return np.asarray(self.centre + self.step * point)

    def confined(self, points: Array) -> Array:
        """Within each factor's range, and no further from the centre than a cell."""
        inside = np.clip(points, self.points.min(0), self.points.max(0))
        radius = np.linalg.norm(self.points, axis=1).max()
        return np.asarray(inside * radius / np.maximum(np.linalg.norm(inside, axis=-1, keepdims=True), radius))


def _commonest(distances: Array) -> float:
    sizes, counts = np.unique(np.round(distances / distances.max(), 9), return_counts=True)
    return float(f"{max(zip(counts * (sizes > 0), sizes, strict=True))[1] * distances.max():.8g}")


def pairs(factors: int) -> list[tuple[int, int]]:
    """The second-order terms: products, then squares."""
    return [*combinations(range(factors), 2), *((each, each) for each in range(factors))]


def columns(points: Array) -> Array:
    """[..., term]: the linear terms, then those of `pairs`."""
    first, second = np.transpose(pairs(points.shape[-1]))
    return np.concatenate([points, points[..., first] * points[..., second]], axis=-1)


def slopes(point: Array) -> Array:
    """[..., factor, term]: the derivatives of `columns`, which a central difference gives exactly."""
    steps, here = np.eye(point.shape[-1]), point[..., None, :]
    return np.asarray((columns(here + steps) - columns(here - steps)) / 2)


def curvature(coefficients: Array, factors: int) -> Array:
    """The symmetric B of `b'x + x'Bx`."""
    matrix = np.zeros((factors, factors))
    matrix[*np.transpose(pairs(factors))] = coefficients[factors:]
    return (matrix + matrix.T) / 2


def highest_within(region: Region, coefficients: Array) -> Array:
    """By climbing from every cell, since a saddle rises on two sides."""
    factors = len(region.centre)
    linear, bend = coefficients[:factors], curvature(coefficients, factors)
    points, stride = region.points, 1 / (2 * np.linalg.norm(bend, 2) + np.linalg.norm(linear) or 1)
    for _ in range(_CLIMBING_STEPS):
        points = region.confined(points + stride * (linear + 2 * points @ bend))
    return np.asarray(points[(columns(points) @ coefficients).argmax()])


def plausible(point: Array, coefficients: Array, covariance: Array, critical: float) -> tuple[Array, Array]:
    """The lowest and highest settings around a level point at which the slope may still be zero.

    This is the extent of Box and Hunter's (1954) region. The delta method's intervals are too short for a weak curve.
    """
    count = len(point)
    moves = np.linalg.solve(curvature(coefficients, count), slopes(point))
    spread = moves @ covariance @ moves.T
    # Rays to the ends of the delta method's ellipsoid, and others all over it.
    rays = np.vstack(
        [spread, np.random.default_rng(0).normal(size=(_RAYS, len(moves.T))) @ (moves * np.sqrt(np.diag(covariance))).T]
    )
    rays = np.vstack([rays, -rays]) / np.tile(np.linalg.norm(rays, axis=1), 2)[:, None]

    def holds(distances: Array) -> Array:
        weights = slopes(point + distances[..., None] * rays)
        slope, noise = weights @ coefficients, weights @ covariance @ weights.swapaxes(-1, -2)
        return np.asarray((slope * np.linalg.solve(noise, slope[..., None])[..., 0]).sum(-1) <= critical)

    # The region may have a second part far away, so go outwards to the first exit before closing in on it.
    far = np.full(len(rays), min(np.sqrt(np.diag(spread)).min() / 4, _FARTHEST))
    near = 0 * far
    while (inside := holds(far) & (far < _FARTHEST)).any():
        near, far = np.where(inside, far, near), np.where(inside, np.minimum(2 * far, _FARTHEST), far)
    for _ in range(_HALVINGS):
        inside = holds(middle := (near + far) / 2)
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    ends = point + far[:, None] * rays
    return ends.min(0), ends.max(0)


def misfit(model: Model) -> tuple[float, int, float] | None:
    """The groups' departure from the model, against their own noise: a chi-square and both degrees of freedom."""
    observed = model.observed
    spare = len(observed.mean) - len(model.solver)
    if not (spare and observed.replicates):
        return None
    noise = observed.covariance
    noise = np.diag(observed.within / observed.replicates / observed.count) if noise is None else noise
    left = np.eye(len(noise)) - model.matrix @ model.solver
    return (wald(model.residuals, left @ noise @ left.T), spare, observed.replicates) if noise.any() else None


def surface_flaw(layout: Layout) -> str | None:
    """Why the cells cannot fix a quadratic."""
    if flaw := layout.flaw():
        return flaw
    for factor, levels in zip(layout.factors, layout.levels, strict=True):
        if not as_numbers(levels):
            return f"a surface needs numbers, and {factor} has other levels. Use a factorial, or leave it out."
        if len(levels) < 3:
            return f"{factor} has two levels, and a curve needs three. Add a level, or use a factorial."
    matrix = columns(Region.of(layout).points)
    cells, terms = len(matrix), 1 + matrix.shape[1]
    cure = "`twyman design surface` gives cells that are enough."
    if terms > cells:
        return f"there are more terms than cells: the quadratic has {terms}, and there are {cells}. {cure}"
    if np.linalg.matrix_rank(matrix - matrix.mean(0), tol=1e-3) < terms - 1:
        return f"these cells cannot tell the quadratic's terms apart. It needs axial points and a centre. {cure}"
    return None
