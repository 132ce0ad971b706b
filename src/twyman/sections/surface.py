"""A quadratic fitted over numeric factors."""

from dataclasses import dataclass
from typing import Literal

Shape = Literal["maximum", "minimum", "saddle", "ridge", "slope", "flat"]


@dataclass(frozen=True, slots=True)
class Measure:
    value: float
    se: float
    interval: tuple[float, float]
    p_value: float | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """A factor's tested range. Its coded value is `(value - centre) / step`."""

    factor: str
    low: float
    high: float
    centre: float
    step: float


@dataclass(frozen=True, slots=True)
class Stationary:
    """Where the quadratic is level. Each tuple runs over the factors."""

    settings: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]  # they hold all at once
    coded: tuple[float, ...]
    predicted: Measure
    is_inside: bool


@dataclass(frozen=True, slots=True)
class LackOfFit:
    f: float
    freedom: tuple[float, float]
    p_value: float
    significant: bool


@dataclass(frozen=True, slots=True)
class Surface:
    metric: str
    spans: tuple[Span, ...]
    cells: dict[str, tuple[float, ...]]  # each variant's settings
    coefficients: dict[str, Measure]  # in coded units: `(intercept)`, any other blocks, `A`, `A:B`, `A^2`
    at_centre: float  # on average over blocks and phases
    lack_of_fit: LackOfFit | None  # None without replicates, or without a cell to spare
    curvatures: tuple[Measure, ...]  # along the quadratic's own axes: its eigenvalues
    shape: Shape
    stationary: Stationary | None  # for a maximum, a minimum or a saddle
    has_optimum: bool  # that point is the extreme that the goal asks for, and lies among the cells
    best_settings: tuple[float, ...] | None  # the best within the tested region; None where it is flat
    direction: tuple[float, ...] | None  # to try next, as a coded step of length one; None if flat or at an optimum
    is_sequential: bool = False  # the intervals hold at any moment
