"""A classical test that was asked for."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Test:
    metric: str
