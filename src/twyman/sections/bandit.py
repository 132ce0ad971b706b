"""How a bandit moved its weights."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Batch:
    """The units that entered under one set of weights."""

    start: datetime
    weights: dict[str, float]  # by variant, as shares
    units: dict[str, int]
    pending: int  # of those, the units whose window for the reward is still open


@dataclass(frozen=True, slots=True)
class Gain:
    """The reward of a unit, over what an even split of each batch would have given."""

    difference: float
    interval: tuple[float, float]
    lift: float | None  # None unless the even split's reward is above zero


@dataclass(frozen=True, slots=True)
class Adaptation:
    metric: str  # the reward
    batches: tuple[Batch, ...]
    chances: dict[str, float]  # of being the best, for each variant that still gets units. Empty with too few rewards
    best: str | None  # the likeliest
    gain: Gain | None
