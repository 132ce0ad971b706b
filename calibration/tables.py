"""Figures with their simulation errors and targets, as Markdown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

ERRORS_ALLOWED = 2  # what "within simulation error" means


@dataclass(frozen=True)
class Figure:
    value: float
    error: float  # one standard error of the simulation
    style: str = ".2%"

    def __str__(self) -> str:
        return f"{self.value:{self.style}} ± {self.error:{self.style}}"


@dataclass(frozen=True)
class Target:
    words: str
    least: float = -math.inf
    most: float = math.inf
    errors: float = 0  # how many simulation errors a figure may lie outside

    def is_met(self, figure: Figure) -> bool:
        slack = self.errors * figure.error
        return self.least - slack <= figure.value <= self.most + slack


@dataclass(frozen=True)
class Row:
    label: str
    figure: Figure
    target: Target | None = None
    details: Sequence[str] = ()

    @property
    def misses(self) -> bool:
        return self.target is not None and not self.target.is_met(self.figure)

    def cells(self) -> list[str]:
        outcome = "" if self.target is None else f"{self.target.words}: {'**MISS**' if self.misses else 'met'}"
        return [self.label, str(self.figure), *self.details, outcome]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]  # without the target's column
    rows: Sequence[Row]

    def __str__(self) -> str:
        lines = [[*self.header, "Target"], ["---"] * (len(self.header) + 1), *(row.cells() for row in self.rows)]
        return "\n".join([f"### {self.title}", "", *(f"| {' | '.join(cells)} |" for cells in lines)])


def mean(values: ArrayLike, style: str = ".2%") -> Figure:
    """Of independent runs. NaN, which meets no target, if there are under two."""
    array = np.asarray(values, float)
    if array.size < 2:
        return Figure(math.nan, math.nan, style)
    return Figure(float(array.mean()), float(array.std(ddof=1) / math.sqrt(array.size)), style)
