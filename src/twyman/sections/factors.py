"""One main effect or interaction."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Term:
    metric: str


@dataclass(frozen=True, slots=True)
class Factorial:
    factors: tuple[str, ...]
