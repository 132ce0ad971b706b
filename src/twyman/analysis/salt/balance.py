"""What a search for a salt gives."""

from dataclasses import dataclass

from twyman.scorecard import Period


@dataclass(frozen=True)
class Gap:
    """One treatment against the control, before the experiment."""

    metric: str
    variant: str
    z: float
    lift: float | None  # relative to the mean of all units


@dataclass(frozen=True)
class Draw:
    salt: str
    worst_z: float  # the largest size among the gaps
    units: dict[str, int]  # enrolled, by variant
    gaps: list[Gap]


@dataclass(frozen=True)
class Balance:
    salt: str
    tried: int
    units: int  # that were searched, enrolled or not
    metrics: list[str]
    before: Draw  # the salt that would have been used without a search
    after: Draw
    period: Period | None
    notes: list[str]
