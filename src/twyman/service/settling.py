"""Taking a request to start as far as it can go, inside one change. Every run begins here."""

import hashlib
import json
import re
import secrets
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from twyman.lifecycle import gates
from twyman.lifecycle.course import Course
from twyman.lifecycle.gates import Gate
from twyman.lifecycle.launch import OPEN, Launch, State
from twyman.lifecycle.served import Served
from twyman.lifecycle.split import split_of
from twyman.query.salts import Split
from twyman.service import alerts, frozen, room, templates
from twyman.service.alerts import Alert
from twyman.service.experiments import end_run, require_no_members
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError
from twyman.service.workspace import Workspace
from twyman.spec.serving import Step
from twyman.store import definitions, launches, runs
from twyman.store.alerts import Kind
from twyman.store.runs import Run

Result = TypeVar("Result")


def transact(platform: Platform, actor: Actor, reason: str, move: Callable[[Change], Result]) -> Result:
    """As bookkeeping, which leaves the revision alone. If it has something to record, it is done again as a change."""
    with platform.database.writing() as connection:
        result = move(trial := Change(connection, actor.environment, 0, platform.clock()))
        if not trial.recorded:
            return result
        connection.rollback()
    with platform.change(actor, reason) as change:
        return move(change)


def asked_for(change: Change, workspace: Workspace, actor: Actor, key: str, reason: str) -> Launch:
    """A request for the next run, as things stand now."""
    return Launch(
        id=uuid.uuid4().hex,
        experiment=key,
        run=next_run(workspace, key),
        is_check=False,
        state="working",
        actor=actor.name,
        reason=reason,
        requested_at=change.now,
        plan=digest(workspace, key),
        previous=state_of(workspace, key),
    )


def next_run(workspace: Workspace, key: str) -> int:
    return workspace.runs[key].served.version + 1 if key in workspace.runs else 1


def state_of(workspace: Workspace, key: str) -> str:
    run = workspace.runs.get(key)
    return f"{run.state}, with {len(run.served.aborted)} aborted" if run else "draft"


def digest(workspace: Workspace, key: str) -> str:
    """Of what would start: the definition's version, its template, and its decision metrics and their sources."""
    today = templates.as_of_today(workspace, key)
    own = today.definitions["experiments", key]
    parts = [next_run(today, key), own.version, own.body, frozen.freeze(today.bodies, today.project, key)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def is_same_person(first: str, second: str) -> bool:
    """Two keys with one name have one holder."""
    return len({re.sub(r" \(key \S+\)$", "", name).casefold() for name in (first, second)}) == 1


def final_split(workspace: Workspace, key: str) -> Split:
    """At the end of its ramp."""
    ramp, served = workspace.experiment(key).ramp, {name: run.served for name, run in workspace.runs.items()}
    own = Served("running", share=ramp[-1].share if ramp else 1.0, layer_ranges=room.ranges(workspace, key))
    return split_of(workspace.project, served | {key: own}, key)


def staleness(workspace: Workspace, launch: Launch) -> str | None:
    key = launch.experiment
    if ("experiments", key) not in workspace.bodies or digest(workspace, key) != launch.plan:
        return f"The definition of {key} changed while this waited."
    return None if state_of(workspace, key) == launch.previous else f"The run of {key} changed while this waited."


def settle(change: Change, launch: Launch) -> Launch:
    """The gates that depend on the present state are judged afresh each time."""
    key = launch.experiment
    if cause := staleness(change.workspace, launch):
        return end(change, launch, "dropped", f"{cause} Ask again.")
    workspace = templates.as_of_today(change.workspace, key)
    launch = launch.with_gates(room.gate(workspace, key), *approval_gates(change, workspace, launch))
    if launch.next_state == "started" and launch.balance and repr(final_split(workspace, key)) != launch.balanced_for:
        launch = replace(launch, balance=None)

    match state := launch.next_state:
        case "refused":
            return end(change, launch, state, _refusal(launch))
        case "started":
            try:
                begin(change, workspace, launch, Course())
            except ConflictError as error:
                return end(change, launch, "refused", str(error))
        case "waiting":
            why = " ".join(each.message for each in launch.gates if each.needs_approval)
            tell(change, launch, "approval", f"{key} waits for an approval", f"{launch.actor} asks to start it. {why}")
    launch = replace(launch, state=state, progress="", ended_at=None if state in OPEN else change.now)
    launches.save(change.connection, launch)
    return launch


def approval_gates(change: Change, workspace: Workspace, launch: Launch) -> list[Gate]:
    key = launch.experiment
    approvals = launches.approvals_of(change.connection, change.environment, key, launch.plan)
    others = [each.approver for each in approvals if launch.is_check or not is_same_person(each.approver, launch.actor)]
    return list(gates.by_a_person(key, workspace.experiment(key), others))


def begin(change: Change, workspace: Workspace, launch: Launch, course: Course) -> None:
    """Whatever can refuse comes before the first write."""
    key, subject = launch.experiment, f"experiments.{launch.experiment}"
    require_no_members(workspace, key)
    ramp, ranges = workspace.experiment(key).ramp, room.ranges(workspace, key)
    if previous := workspace.runs.get(key):
        end_run(change, previous, "stop", Served("stopped"))
    if (own := workspace.definitions["experiments", key]) != change.workspace.definitions.get(("experiments", key)):
        stamped = replace(own, revision=change.revision, created_at=change.now)
        definitions.add(change.connection, change.environment, [stamped])
    step = ramp[0] if ramp and launch.share is None else Step.model_construct(share=launch.share or 1.0)
    salt = launch.balance.salt if launch.balance else secrets.token_hex(8)
    served = Served(
        "running", launch.run, salt, step.share, layer_ranges=ranges, requests=step.requests, audience=step.targeting
    )
    served = replace(served, aborted=tuple(str(each.variant) for each in course.aborts))
    definition = frozen.freeze(workspace.bodies, workspace.project, key)
    run = Run(key, served, definition, change.now, None, change.revision, course)
    runs.add(change.connection, change.environment, run)
    for each in launch.gates:
        if each.overridden:
            change.record("override", subject, run=launch.run, gate=each.name, found=each.message)
    action = "replicate" if course.replicates else "restart" if previous else "start"
    change.record(action, subject, run=launch.run, share=served.share)


def end(change: Change, launch: Launch, state: State, outcome: str) -> Launch:
    """Without a start."""
    launch = replace(launch, state=state, outcome=outcome, progress="", ended_at=change.now)
    launches.save(change.connection, launch)
    if not launch.is_check:
        action = {"refused": "refuse", "cancelled": "cancel", "dropped": "drop"}[state]
        change.record(action, f"experiments.{launch.experiment}", run=launch.run, outcome=outcome)
    return launch


def drop_stale(change: Change, after: Workspace) -> list[str]:
    """The experiments whose starts were pending, and no longer are."""
    stale = [each for each in launches.unfinished(change.connection, change.environment) if staleness(after, each)]
    ended = [end(change, each, "dropped", f"{staleness(after, each)} Ask again.") for each in stale]
    return [each.experiment for each in ended if not each.is_check]


def tell(change: Change, launch: Launch, kind: Kind, title: str, body: str) -> None:
    path = alerts.page(change.environment, "experiments", launch.experiment)
    alert = Alert(kind, f"{launch.experiment}/launch/{launch.id}/{kind}", launch.experiment, title, body, path)
    alerts.send(change.connection, change.environment, alert, change.now)


def _refusal(launch: Launch) -> str:
    key, failed = launch.experiment, [each for each in launch.gates if each.refuses]
    lines = [f"{key} did not start.", *(f"The gate `{each.name}` failed: {each.message}" for each in failed)]
    if all(each.name != "layer" for each in failed):
        names = dict.fromkeys([*launch.overrides, *(each.name for each in failed)])
        command = f"twyman {'re' * (launch.run > 1)}start {key} --override {','.join(names)} --reason TEXT"
        lines.append(f"To start all the same: `{command}`.")
    return "\n".join(lines)
