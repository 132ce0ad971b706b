"""The cells of factorials, fractions and response surfaces, in coded levels. The matrices are pyDOE's."""

from typing import Literal

import numpy as np
import pydoe

from twyman.errors import InputError
from twyman.spec.experiment import MAX_VARIANTS
from twyman.stats.moments import Array

Axial = Literal["inscribed", "faced", "circumscribed"]

LOWEST_RESOLUTION = 3
_LARGEST_CUBE = 4  # factors. Past that, a fraction of resolution V fits the quadratic with half the cells


def fraction(factors: int, resolution: int) -> Array:
    """The fewest cells of this resolution or more, as 0 and 1. The first has every factor at 0."""
    matrix = pydoe.fracfact_by_res(factors, resolution)
    return np.asarray(matrix != matrix[0], dtype=int)


def fraction_of_size(factors: int, cells: int) -> Array:
    """Of the highest resolution that this many cells allow."""
    if cells & (cells - 1) or not factors < cells <= min(2**factors, MAX_VARIANTS):
        sizes = [str(2**n) for n in range(factors + 1) if factors < 2**n <= MAX_VARIANTS]
        why = "there would be more terms than runs" if cells <= factors else "a fraction's size is a power of two"
        raise InputError(f"--runs: {cells} cannot be used, since {why}. For {factors} factors, use {', '.join(sizes)}.")
    matrix = fraction(factors, LOWEST_RESOLUTION)
    for resolution in range(LOWEST_RESOLUTION + 1, factors + 2):
        if len(finer := fraction(factors, resolution)) > cells:
            break
        matrix = finer
    # Cells to spare go to folding over on one factor at a time, which frees its interactions.
    for flip in np.eye(factors, dtype=int):
        matrix = np.unique(np.vstack([matrix, matrix ^ flip]), axis=0) if len(matrix) < cells else matrix
    return matrix


def central_composite(factors: int, axial: Axial) -> Array:
    """The centre first. The axial points are at a rotatable distance, unless they are `faced`."""
    if factors == 1:
        return np.array([[0], [-1], [1], [-0.5], [0.5]])
    points = pydoe.ccdesign(factors, center=(0, 0), alpha="rotatable", face="faced")
    cube = points[: -2 * factors] if factors <= _LARGEST_CUBE else 2.0 * fraction(factors, 5) - 1
    distance = 1 if axial == "faced" else len(cube) ** 0.25
    whole = np.vstack([np.zeros(factors), cube, points[-2 * factors :] * distance])
    return whole / distance if axial == "inscribed" else whole


def box_behnken(factors: int) -> Array:
    """The centre first. No cell has every factor at an end of its range."""
    if factors < 3:
        raise InputError("--box-behnken needs three factors or more. Leave it out, for a central composite.")
    return np.vstack([np.zeros(factors), pydoe.bbdesign(factors, center=0)])
