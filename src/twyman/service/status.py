"""Where experiments and flags stand. Nothing here gives away a result."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from twyman_sdk.public import secrets
from twyman.service import frozen
from twyman.service.documents import FILE
from twyman.service.platform import Platform
from twyman.service.workspace import Workspace
from twyman.spec.values import parse_duration
from twyman.store import runs
from twyman.store.runs import Run


@dataclass(frozen=True)
class Summary:
    key: str
    state: str  # draft, running, stopped or shipped
    revision: int
    description: str | None
    variants: dict[str, float]
    control: str
    layer: str | None
    traffic: float
    run: int | None  # counts the starts
    share: float | None  # of its traffic, while it runs
    warm_up: bool
    start: datetime | None
    end: datetime | None
    planned_days: float | None
    winner: str | None


@dataclass(frozen=True)
class PastRun:
    run: int
    start: datetime
    end: datetime | None


@dataclass(frozen=True)
class Status(Summary):
    environment: str
    earlier_runs: list[PastRun]
    notes: list[str]


@dataclass(frozen=True)
class FlagStatus:
    key: str
    on: bool
    revision: int
    description: str | None
    value: Any
    default: Any


def summary(workspace: Workspace, key: str) -> Summary:
    experiment, run = workspace.experiment(key), workspace.runs.get(key)
    planned = run.definition["experiments"][key].get("duration") if run else experiment.duration
    return Summary(
        key=key,
        state=run.served.state if run else "draft",
        revision=workspace.changed_at("experiments", key),
        description=experiment.description,
        variants=experiment.variants,
        control=experiment.control,
        layer=experiment.layer,
        traffic=experiment.traffic,
        run=run.served.version if run else None,
        share=run.served.share if run and run.is_running else None,
        warm_up=bool(run and run.is_warming_up),
        start=run.started_at if run else None,
        end=run.ended_at if run else None,
        planned_days=parse_duration(planned) / timedelta(days=1) if planned else None,
        winner=run.served.winner if run else None,
    )


def status(platform: Platform, environment: str, key: str) -> Status:
    with platform.database.reading() as connection:
        workspace = Workspace.load(connection, environment)
        earlier, run = runs.of(connection, environment, key)[:-1], workspace.runs.get(key)
    return Status(
        **vars(summary(workspace, key)),
        environment=environment,
        earlier_runs=[PastRun(each.served.version, each.started_at, each.ended_at) for each in earlier],
        notes=list(_notes(workspace, run)) if run and run.is_running else [],
    )


def flag_status(workspace: Workspace, key: str) -> FlagStatus:
    flag = workspace.project.flags[key]
    on = flag.enabled and not workspace.is_off(key)
    return FlagStatus(key, on, workspace.changed_at("flags", key), flag.description, flag.value, flag.default)


def _notes(workspace: Workspace, run: Run) -> Iterator[str]:
    key, experiment = run.experiment, workspace.experiment(run.experiment)
    outside = workspace.bodies["experiments", key][FILE].get("exposures", {}).get("path")
    if not experiment.is_sequential:
        yield f"It has no `duration`, so a plan of {frozen.DEFAULT_PLAN} was recorded at the start."
    if not experiment.oec:
        yield "It names no `oec`, so its report cannot say whether to ship."
    if not outside and any(getattr(experiment, name) for name in frozen.TIMES):
        yield "Its `start`, `end` and `phases` are ignored: a run lasts from its start to its stop, with one split."
    if run.is_warming_up:
        yield f"It is warming up, and these exposures are not analysed. `twyman share {key} SHARE` ends the warm-up."
    elif run.served.share < 1:
        yield f"`twyman share {key} 100%` brings it to its full traffic."
    if cause := secrets(workspace.configuration(public=False)).get(key):
        yield f"Browser keys get the control, since {cause}. Assign it on a server."
