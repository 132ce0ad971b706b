"""How a bandit moved its weights."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Adaptation:
    metric: str
