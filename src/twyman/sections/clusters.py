"""What randomising clusters cost."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ClusterCost:
    """For one metric, over the units that have a value."""

    metric: str
    icc: float  # the correlation between two units of one cluster
    design_effect: float  # the variance, over that of as many units randomised one by one
    effective_units: float  # the units over the design effect


@dataclass(frozen=True, slots=True)
class Clustering:
    by: str
    clusters: dict[str, int]  # by variant
    units: dict[str, int]  # by variant; for a table without --unit, its rows
    metrics: tuple[ClusterCost, ...]
