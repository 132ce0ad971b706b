"""What randomising clusters cost."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Clustering:
    metric: str
