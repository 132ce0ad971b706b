"""What a team decided about an experiment, and what it learned. Recording it changes nothing that is served."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from twyman.service import experiments, scorecards
from twyman.service.mistakes import FieldError
from twyman.service.platform import Actor, Platform
from twyman.service.timeline import MOST_NOTE
from twyman.store import latest

ACTION = "decide"
CHOICES = {
    "ship": "Ship it",
    "drop": "Do not ship it",
    "iterate": "Change it and try again",
    "continue": "Keep it running",
}


@dataclass(frozen=True)
class Decision:
    choice: str
    learned: str
    actor: str
    time: datetime
    run: int
    verdicts: dict[str, str]  # by treatment, when it was taken


def record(
    platform: Platform, actor: Actor, key: str, choice: str, learned: str, *, revision: int | None = None
) -> None:
    """It takes the place of an earlier one, which stays on the timeline."""
    mistakes = {} if choice in CHOICES else {"choice": "Choose what was decided."}
    if not 0 < len(learned.strip()) <= MOST_NOTE:
        mistakes["learned"] = f"Say what was learned, in at most {MOST_NOTE:,} characters."
    if mistakes:
        raise FieldError(mistakes)
    with platform.change(actor, learned.strip()) as change:
        found = scorecards.of_run(
            change.connection, actor.environment, key, experiments.latest_run(change, key, revision)
        )
        verdicts = {variant: each.verdict for variant, each in found.verdicts.items()}
        change.record(ACTION, f"experiments.{key}", choice=choice, run=found.run, verdicts=verdicts)


def of_all(connection: Connection, environment: str, only: str | None = None) -> dict[str, Decision]:
    """Each experiment's last."""
    return {
        each.subject.removeprefix("experiments."): Decision(
            learned=each.reason, actor=each.actor, time=each.time, **each.detail
        )
        for each in latest.entries(connection, environment, ACTION, only and f"experiments.{only}")
    }
