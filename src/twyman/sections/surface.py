"""A quadratic fitted over numeric factors."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Surface:
    metric: str
