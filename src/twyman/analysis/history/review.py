"""What a history says, as plain data. The field names are those of its JSON."""

from dataclasses import dataclass
from typing import Literal

from twyman.analysis.history.agreement import Agreement
from twyman.analysis.history.archive import LeftOut
from twyman.scorecard import Interval

Outcome = Literal["win", "flat", "loss", "unjudged"]


@dataclass(frozen=True)
class Outcomes:
    """Counts of treatments, and shares of those that were judged."""

    wins: int
    flat: int
    losses: int
    unjudged: int  # with no OEC, or no estimate of one
    win_share: float | None
    flat_share: float | None
    loss_share: float | None


@dataclass(frozen=True)
class FittedPrior:
    scale: float
    weights: tuple[float, ...]
    typical_lift: float  # half of the true lifts are smaller than this, in either direction
    large_lift: float  # one in ten is larger


@dataclass(frozen=True)
class MetricRecord:
    metric: str
    experiments: int
    treatments: int
    moved: int
    moved_share: float
    prior: FittedPrior | None
    agreement: Agreement | None  # with the long-term metric


@dataclass(frozen=True)
class Impact:
    """The launches' lifts on one metric, compounded."""

    metric: str
    launches: int
    observed: float
    expected: float
    interval: Interval  # of the expected total
    has_prior: bool  # fitted to this history


@dataclass(frozen=True)
class Lift:
    observed: float
    interval: Interval
    expected: float


@dataclass(frozen=True)
class FollowUp:
    experiment: str
    kind: Literal["replication", "holdout"]
    lift: float
    interval: Interval


@dataclass(frozen=True)
class Entry:
    """One treatment on its experiment's first OEC."""

    experiment: str
    variant: str
    outcome: Outcome
    metric: str | None
    prediction: float | None
    lift: Lift | None
    follow_ups: tuple[FollowUp, ...]


@dataclass(frozen=True)
class Review:
    experiments: int  # that count, without their follow-ups
    follow_ups: int
    left_out: LeftOut
    outcomes: Outcomes
    impact: tuple[Impact, ...]
    results: tuple[Entry, ...]
    metrics: tuple[MetricRecord, ...]
    long_term: str | None
    notes: tuple[str, ...]
