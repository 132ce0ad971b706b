"""The little of a scorecard that steers a run and fills a list."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from twyman.lifecycle.course import Trouble
from twyman.scorecard import Verdict

WINS = ("ship", "replicate")
OPEN = ("continue", "undecided")


@dataclass(frozen=True)
class Headline:
    computed_at: datetime  # it covers every event that was acknowledged before this
    verdicts: dict[str, Verdict]
    health: Literal["pass", "warn", "block"]
    units: dict[str, int]
    complete: float | None  # the share of its planned days that has passed
    is_over: bool
    troubles: tuple[Trouble, ...] = ()
    is_warm_up: bool = False  # of the warm-up's exposures, for the alarms alone
    chances: dict[str, float] = field(default_factory=dict)  # of being a bandit's best arm

    @property
    def decisions(self) -> dict[str, str]:
        return {variant: each.verdict for variant, each in self.verdicts.items()}
