"""Where experiments stand. Nothing here gives away a result that is blocked or blind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from twyman.lifecycle import batches, ramp
from twyman.lifecycle.course import Incident
from twyman.lifecycle.launch import Launch
from twyman.lifecycle.ramp import Evidence
from twyman.service import certification, decisions, frozen, scorecards
from twyman.service.autopilot import Autopilot
from twyman.service.briefing import NEEDS_A_STORE
from twyman.service.decisions import Decision
from twyman.service.platform import Platform
from twyman.service.run_spec import outside_exposures
from twyman.service.scorecards import Latest
from twyman.service.workspace import Workspace
from twyman.spec.experiment import Experiment
from twyman.spec.values import parse_duration
from twyman.store import launches, runs
from twyman.store import scorecards as store
from twyman.store.runs import Run
from twyman_sdk.public import secrets


@dataclass(frozen=True)
class Summary:
    key: str
    state: str  # draft, running, paused, stopped, aborted or shipped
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
    is_held: bool
    aborted: list[str]  # treatments


@dataclass(frozen=True)
class PastRun:
    run: int
    start: datetime
    end: datetime | None


@dataclass(frozen=True)
class Listed(Summary):
    scorecard: Latest | None


@dataclass(frozen=True)
class Ramp:
    step: int  # from 1. With a share that a person set, the last step that it has reached
    steps: list[str]
    since: datetime
    next: str | None
    waits_for: list[str]
    is_stalled: bool  # by stale data or a failed analysis


@dataclass(frozen=True)
class Allocation:
    """Of a running bandit."""

    batch: int
    batches: int
    weights: dict[str, float]  # of new units, as shares
    since: datetime
    next_at: datetime | None  # None in the last batch
    is_late: bool  # the next batch is due, and waits for a scorecard that no check blocks, or for `twyman resume`


@dataclass(frozen=True)
class Status(Listed):
    environment: str
    earlier_runs: list[PastRun]
    notes: list[str]
    plan_start: datetime | None  # the end of the warm-up, from which its days count
    ramp: Ramp | None
    bandit: Allocation | None
    paused_since: datetime | None
    holds: list[Incident]
    aborts: list[Incident]
    replicates: int | None  # the run that this one repeats
    reruns: list[str]  # other experiments that name this one under `replicates`
    pending: str | None  # what a start that has been asked for waits on
    scorecard_age: float | None  # in seconds
    decision: Decision | None  # the last that a person recorded, perhaps on an earlier run


def summary(workspace: Workspace, key: str) -> Summary:
    experiment, run = workspace.experiment(key), workspace.runs.get(key)
    planned = run.definition["experiments"][key].get("duration") if run else experiment.duration
    return Summary(
        key=key,
        state=run.state if run else "draft",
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
        is_held=bool(run and run.course.holds),
        aborted=list(run.served.aborted) if run else [],
    )


def listing(platform: Platform, environment: str) -> list[Listed]:
    workspace, found = platform.workspace(environment), scorecards.verdicts(platform, environment)
    return [Listed(**vars(summary(workspace, key)), scorecard=found.get(key)) for key in workspace.project.experiments]


def status(platform: Platform, environment: str, key: str, autopilot: Autopilot | None = None) -> Status:
    """Only `autopilot` knows what the watch has counted."""
    return within(platform, platform.workspace(environment), key, autopilot)


def within(platform: Platform, workspace: Workspace, key: str, autopilot: Autopilot | None) -> Status:
    """For a caller that holds the workspace, which takes long to validate when it is large."""
    now, environment, run = platform.clock(), workspace.environment, workspace.runs.get(key)
    workspace.require("experiments", key)
    with platform.database.reading() as connection:
        earlier = runs.of(connection, environment, key)[: run.served.version - 1] if run else []
        latest = scorecards.of_run(connection, environment, key, run)
        standing = store.standing(connection, scorecards.place_of(environment, key, run))
        asked = [each for each in launches.unfinished(connection, environment) if each.experiment == key]
        decision = decisions.of_all(connection, environment, key).get(key)
    evidence = autopilot.evidence(workspace, run, standing) if autopilot and run else Evidence(now)
    return Status(
        **vars(summary(workspace, key)),
        scorecard=latest if latest.verdicts or latest.error or latest.is_refreshing else None,
        plan_start=run.measured_from if run else None,
        ramp=_ramp(workspace.experiment(key), run, evidence, now) if run and run.is_running else None,
        bandit=_allocation(workspace.experiment(key), run, now) if run and run.is_running else None,
        paused_since=run.course.paused_since if run and run.is_running else None,
        holds=[_told(each, latest) for each in run.course.holds] if run else [],
        aborts=list(run.course.aborts) if run else [],
        pending=next((_pending(each) for each in asked if not each.is_check), None),
        replicates=run.course.replicates if run else None,
        reruns=[each.experiment for each in certification.reruns(workspace, run)] if run else [],
        scorecard_age=(now - latest.computed_at).total_seconds() if latest.computed_at else None,
        decision=decision,
        environment=environment,
        earlier_runs=[PastRun(each.served.version, each.started_at, each.ended_at) for each in earlier],
        notes=list(_notes(workspace, run, decision)) if run and run.is_running else [],
    )


def _told(hold: Incident, latest: Latest) -> Incident:
    is_hidden = latest.health == "block" and hold.trigger in scorecards.WITH_FIGURES
    return replace(hold, evidence=scorecards.HIDDEN) if is_hidden else hold


def _pending(launch: Launch) -> str:
    if launch.state == "waiting":
        return f"An approval: `twyman approve {launch.experiment}`"
    return launch.progress or "Its gates and its salt"


def _ramp(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Ramp | None:
    at, steps = ramp.position(plan.ramp, run), [ramp.described(each) for each in plan.ramp]
    if at.place is None:
        return None
    waits = list(ramp.waiting(plan, run, evidence, now))
    return Ramp(
        step=at.place + (at.following != at.place),
        steps=steps,
        since=run.step_since,
        next=None if at.following is None else steps[at.following],
        waits_for=[each.words for each in waits],
        is_stalled=any(each.is_fault or each.cause == "analysis" for each in waits),
    )


def _allocation(plan: Experiment, run: Run, now: datetime) -> Allocation | None:
    if (at := batches.place(plan, run, now)) is None:
        return None
    weights, since = run.weights_at(now), max([run.started_at, *run.changes])
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    return Allocation(at.number, at.planned, shares, since, at.next_at, at.due > at.number)


def _notes(workspace: Workspace, run: Run, decision: Decision | None) -> Iterator[str]:
    key, experiment = run.experiment, workspace.project.experiments[run.experiment]
    outside = outside_exposures(workspace, key)
    if decision and decision.run == run.served.version and decision.choice != "continue":
        command = "ship" if decision.choice == "ship" else "stop"
        yield f"A decision changes nothing that is served. `twyman {command} {key}` ends the run."
    if not experiment.is_sequential:
        yield f"It has no `duration`, so a plan of {frozen.DEFAULT_PLAN} was recorded at the start."
    if not (experiment.oec or experiment.rollout):
        yield "It names no `oec`, so its report cannot say whether to ship."
    if not outside and any(getattr(experiment, name) for name in frozen.TIMES):
        yield "Its `start`, `end` and `phases` are ignored: a run lasts from its start to its stop, with its own split."
    if experiment.sticky:
        yield NEEDS_A_STORE
    if run.served.paused:
        yield f"Everyone gets the control, and the analysis leaves this time out. `twyman resume {key}` goes on."
    elif run.course.holds:
        yield f"It stays at its share until `twyman resume {key}`."
    elif run.is_warming_up:
        yield f"It is warming up, and these exposures are not analysed. `twyman share {key} SHARE` ends the warm-up."
    elif run.served.share < 1 and ramp.position(experiment.ramp, run).following is None:
        yield f"`twyman share {key} 100%` brings it to its full traffic."
    if cause := secrets(workspace.configuration(public=False)).get(key):
        yield f"Browser keys get the control, since {cause}. Assign it on a server."
