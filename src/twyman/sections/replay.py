"""What matched pairs and switchbacks show of their first key metric. All values are raw."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Region:
    name: str
    value: float | None
    before: float | None  # in the pre-period


@dataclass(frozen=True, slots=True)
class Pair:
    control: Region
    treatment: Region


@dataclass(frozen=True, slots=True)
class Pairing:
    by: str
    metric: str | None  # None where every metric is a quantile
    pairs: tuple[Pair, ...]


@dataclass(frozen=True, slots=True)
class Stretch:
    """One block, or a few neighbouring ones."""

    start: datetime
    values: dict[str, float]  # for the variants that had a block in it


@dataclass(frozen=True, slots=True)
class Switching:
    by: str | None
    block_seconds: float
    washout_seconds: float
    metric: str | None  # None where every metric is a quantile
    blocks_a_stretch: int
    stretches: tuple[Stretch, ...]
