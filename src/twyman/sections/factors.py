"""What a factorial found. Differences are in the metric's own units."""

from dataclasses import dataclass
from typing import Literal

# Where an error comes from: each cell's own units, the runs' residuals, or the smaller effects.
Noise = Literal["units", "residuals", "lenth"]


@dataclass(frozen=True, slots=True)
class Contrast:
    """Some levels against the first ones, on average over the other factors."""

    levels: tuple[str, ...]  # one for each factor of the term
    effect: float
    se: float | None
    interval: tuple[float, float] | None
    log_odds_ratio: float | None = None  # for a rate's main effects, from a logistic model of those alone
    log_odds_se: float | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """A main effect or an interaction. Its own figures are those of its last contrast: high minus low."""

    metric: str
    factors: tuple[str, ...]
    effect: float
    se: float | None
    interval: tuple[float, float] | None
    p_value: float | None  # of all its contrasts together
    adjusted_p_value: float | None  # for the number of terms
    significant: bool
    aliases: tuple[str, ...]  # the terms that it cannot be told from
    contrasts: tuple[Contrast, ...]


@dataclass(frozen=True, slots=True)
class Cell:
    variant: str
    levels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Best:
    """The cell that is expected to do best, against the control. It may be the control."""

    variant: str
    difference: float  # as measured, with the luck that got it picked
    expected_difference: float  # without that luck
    expected_lift: float | None
    interval: tuple[float, float] | None  # holds for every cell at once, and so for the one that is picked


@dataclass(frozen=True, slots=True)
class Response:
    """One metric's effects."""

    metric: str
    terms: dict[str, Term]
    mean: float | None = None  # over the cells
    cell_means: tuple[float | None, ...] = ()  # free of blocks and phases; None for a cell that is left out
    noise: Noise | None = None  # None where nothing is left to measure the error by
    omitted: tuple[str, ...] = ()  # terms that are taken to be nil, or that the blocks hide
    best: Best | None = None  # for an OEC
    unavailable: str | None = None  # why there are no terms


@dataclass(frozen=True, slots=True)
class Factorial:
    factors: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # of each factor, from low to high
    cells: tuple[Cell, ...]  # the control first
    resolution: int | None  # None for a full factorial
    defining_relation: tuple[str, ...]
    responses: tuple[Response, ...]  # in the order of the metrics
    is_sequential: bool = False  # the intervals hold at any moment
