"""What the quick watch on recent events knows of one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Alarm:
    """Evidence that holds however often it is looked at."""

    variant: str | None  # None for a mismatch, which concerns them all
    metric: str | None
    evidence: str  # a sentence with the figures
    p_value: float


@dataclass(frozen=True)
class Vitals:
    version: int  # of the run
    as_of: datetime  # every event that was acknowledged before this has been counted
    units: Mapping[str, int] = field(default_factory=dict)  # by variant, without those of a warm-up
    warm_up_units: Mapping[str, int] = field(default_factory=dict)
    last_exposure: datetime | None = None
    last_event: datetime | None = None  # of any enrolled unit
    harms: tuple[Alarm, ...] = ()  # on an OEC or a guardrail, beyond any tolerance
    mismatch: Alarm | None = None  # one that late data cannot explain
    unwatched: tuple[str, ...] = ()  # the decision metrics that only a scorecard can judge
    failure: str | None = None  # why the figures could not be brought up to date
    is_suspect: bool = False  # harm has shown, and waits for late events that might explain it
    is_by_cluster: bool = False  # it then sees only stark harm, and no mismatch
