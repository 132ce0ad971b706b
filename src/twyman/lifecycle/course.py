"""What has happened to a run since its start, beyond what is served."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Trigger = Literal["harm", "mismatch", "too_large", "loss", "block"]

CAUSES = {
    "harm": "harm to {}",
    "loss": "a loss on {}",
    "too_large": "a gain in {} that is too large to believe",
    "mismatch": "a sample ratio mismatch",
    "block": "a failed {} check",
}


@dataclass(frozen=True)
class Trouble:
    trigger: Trigger
    variant: str | None  # None when it concerns them all
    metric: str | None  # for a block, the check
    evidence: str

    @property
    def cause(self) -> str:
        return CAUSES[self.trigger].format(self.metric)

    @property
    def identity(self) -> str:
        """The same trouble comes back at every look, each time with other figures."""
        return f"{self.trigger}:{self.variant or ''}:{self.metric or ''}"


@dataclass(frozen=True)
class Incident(Trouble):
    time: datetime  # when the server acted on it


@dataclass(frozen=True)
class Pause:
    start: datetime
    end: datetime | None = None


@dataclass(frozen=True)
class Batch:
    """A bandit's change of weights."""

    number: int  # the first batch has the definition's weights, so these count from 2
    start: datetime
    weights: dict[str, float]


@dataclass(frozen=True)
class Course:
    step: int = 0  # of the ramp, which may have been edited since
    step_since: datetime | None = None  # later by the length of each pause. None for the start
    warmed_up_at: datetime | None = None
    pauses: tuple[Pause, ...] = ()
    holds: tuple[Incident, ...] = ()  # until a person resumes
    aborts: tuple[Incident, ...] = ()  # one for each aborted treatment
    heard: tuple[str, ...] = ()  # the identities of all that has been answered, so that nothing is answered twice
    replicates: int | None = None  # the run that this one repeats
    confirms: tuple[str, ...] = ()  # the treatments that had won there
    batches: tuple[Batch, ...] = ()
    outside_units: int = 0  # in exposures that are not the collector's, when the server last took a step

    @property
    def paused_since(self) -> datetime | None:
        return self.pauses[-1].start if self.pauses and self.pauses[-1].end is None else None
