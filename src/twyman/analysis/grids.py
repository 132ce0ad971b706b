"""An engine's rows of moments as arrays, rolled up from cells to slices."""

import itertools
import math

import numpy as np

from twyman.engines.base import Columns
from twyman.query.cells import Layout
from twyman.query.moments import Variables
from twyman.query.units import Enrolment
from twyman.stats.moments import Array, Moments, divide

_FAR_FROM_ZERO = 30  # standard deviations. Sums of cubes then lose about five digits


def scatter(found: Columns, column: str, shape: tuple[int, int]) -> Array:
    """A column as an array over [series, cell], with zero where the engine gave no row."""
    grid = np.zeros(shape)
    grid[found["series"].astype(int), found["cell"].astype(int)] = found[column]
    return grid


def centres(found: Columns, variables: Variables, metrics: int) -> Array:
    """Over [series, outcome]: the mean of large values that differ little, and else zero.

    Measuring from the mean keeps their digits. One whole number, as a conversion has, loses none.
    """
    series, n = found["series"].astype(int), found["n"].astype(float)

    def pooled(values: Array) -> Array:
        return divide(np.bincount(series, n * values, metrics), np.bincount(series, n, metrics))

    columns = []
    for name in variables.outcomes:
        mean = pooled(own := found[f"m_{name}"])
        variance = pooled(found[f"m_{name}_{name}"] + (own - mean[series]) ** 2)
        is_exact = (variance == 0) & (mean == np.round(mean)) & (np.abs(mean) < _FAR_FROM_ZERO)
        columns.append(np.where((mean**2 > _FAR_FROM_ZERO**2 * variance) & ~is_exact, mean, 0.0))
    return np.column_stack(columns)


def read_moments(found: Columns, variables: Variables, shape: tuple[int, int], centre: Array | None = None) -> Moments:
    """`centre`, over [series, outcome], is what the query measured the outcomes from."""
    k, m = len(variables.names), len(variables.outcomes)
    count = scatter(found, "n", shape)
    mean, second, third = np.zeros((*shape, k)), np.zeros((*shape, k, k)), np.zeros((*shape, m, m, m))
    for order, tensor in enumerate((mean, second, third), 1):
        for indices, column in variables.products(order):
            values = scatter(found, column, shape)
            for mirrored in set(itertools.permutations(indices)):
                np.moveaxis(tensor, (0, 1), (-2, -1))[mirrored] = values
    offset = np.zeros(m) if centre is None else centre[:, None, :]
    return Moments.from_shifted(count, offset, mean, second * count[..., None, None], third)


def cell_count(layout: Layout, enrolment: Enrolment) -> int:
    return enrolment.phases * len(enrolment.arms) * layout.combinations


def _slicings(layout: Layout, enrolment: Enrolment) -> list[tuple[int, int, int]]:
    """For the total and each dimension, the combinations as (those before it, its values, those after it)."""
    sizes = layout.sizes
    total = [(1, 1, layout.combinations)] if layout is enrolment.layouts[0] else []
    return total + [(math.prod(sizes[:n]), size, math.prod(sizes[n + 1 :])) for n, size in enumerate(sizes)]


def roll_up(cells: Moments, layout: Layout, enrolment: Enrolment) -> Moments:
    """From [series, cell] to [series, phase, arm, slice]."""
    groups = len(cells.count), enrolment.phases, len(enrolment.arms)
    parts = [
        cells.reshape(*groups, *slicing).pool(3, 5).reshape(*groups, slicing[1])
        for slicing in _slicings(layout, enrolment)
    ]
    return Moments.concatenate(parts, axis=3)


def add_up(cells: Array, layout: Layout, enrolment: Enrolment) -> Array:
    """`roll_up` for plain counts."""
    groups = len(cells), enrolment.phases, len(enrolment.arms)
    return np.concatenate([cells.reshape(*groups, *each).sum((3, 5)) for each in _slicings(layout, enrolment)], axis=3)
