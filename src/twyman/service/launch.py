"""Asking for a start, checking its gates, approving it and cancelling it.

`here` is the installation. A platform alone has no events, so for it the gates that need history are skipped.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, TypeAlias

from twyman.errors import InputError, suggest
from twyman.lifecycle import gates
from twyman.lifecycle.gates import NO_HISTORY, ON_HISTORY, Gate
from twyman.lifecycle.launch import OPEN, Launch
from twyman.service import frozen, past, settling, templates, webhooks
from twyman.service.experiments import latest_run, require_no_members, started_run
from twyman.service.platform import Actor, Change, Platform
from twyman.service.preparing import proceed
from twyman.service.refusals import ConflictError
from twyman.service.rerun import replicate
from twyman.spec.conduct import BUILT_IN_GATES
from twyman.spec.designs.groups import Grouped
from twyman.spec.experiment import Experiment
from twyman.spec.project import Project
from twyman.spec.values import parse_duration
from twyman.store import launches
from twyman.store.launches import Approval

if TYPE_CHECKING:
    from twyman.service.installation import Installation

__all__ = ["approve", "cancel", "check", "proceed", "replicate", "requests", "restart", "start"]

Here: TypeAlias = "Installation | Platform"

_NEARLY_A_WEEK = timedelta(days=6)


def start(
    here: Here,
    actor: Actor,
    key: str,
    *,
    share: float | None = None,
    override: Sequence[str] = (),
    revision: int | None = None,
    reason: str = "",
) -> Launch | None:
    """It has started, or is pending, or `ConflictError` says which gates failed. None if it was running already."""
    platform, has_history = _surroundings(here, actor.environment)
    with platform.change(actor, reason) as change:
        if (run := latest_run(change, key, revision)) and not run.is_running:
            raise ConflictError(f"{key} is {run.state}. `twyman restart {key}` runs it afresh, with a new split.")
        if run and share not in (None, run.served.share):
            raise ConflictError(f"{key} is running already. `twyman share {key} SHARE` changes its share.")
        if run:
            return None
        launch = _request(change, _new(platform, change, actor, key, has_history, reason, share, override))
    return _unless_refused(launch)


def restart(
    here: Here,
    actor: Actor,
    key: str,
    *,
    share: float | None = None,
    override: Sequence[str] = (),
    revision: int | None = None,
    reason: str = "",
) -> Launch:
    """The present run goes on until the new one begins."""
    platform, has_history = _surroundings(here, actor.environment)
    with platform.change(actor, reason) as change:
        started_run(change, key, revision)
        launch = _request(change, _new(platform, change, actor, key, has_history, reason, share, override))
    return _unless_refused(launch)


def check(here: Here, actor: Actor, key: str) -> Launch:
    """The gates, as a start would find them now. It starts nothing."""
    platform, has_history = _surroundings(here, actor.environment)

    def judged(change: Change) -> Launch:
        launch = replace(_new(platform, change, actor, key, has_history, "", None, ()), is_check=True)
        launches.add(change.connection, actor.environment, launch)
        return settling.settle(change, launch)

    return settling.transact(platform, actor, "", judged)


def approve(
    platform: Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = ""
) -> Launch | None:
    """Of the next start, until the definition changes. Gives the start that was pending, if there was one."""
    with platform.change(actor, reason) as change:
        latest_run(change, key, revision)
        plan, pending = settling.digest(change.workspace, key), _pending(change, key)
        if pending and settling.is_same_person(pending.actor, actor.name):
            raise ConflictError(
                f"You asked for the start of {key}, so someone else must approve it, with their own key."
            )
        given = launches.approvals_of(change.connection, actor.environment, key, plan)
        if not any(each.approver == actor.name for each in given):
            launches.approve(change.connection, actor.environment, Approval(key, plan, actor.name, change.now))
            change.record("approve", f"experiments.{key}", run=settling.next_run(change.workspace, key))
            if pending:  # so that it goes on even if the server dies just after this
                launches.save(change.connection, replace(pending, state="working"))
    if pending is None:
        return None

    def resumed(change: Change) -> Launch | None:
        still = _pending(change, key)
        return settling.settle(change, still) if still and still.id == pending.id else still

    # The start, and any override, is the act of whoever asked for it.
    return settling.transact(platform, Actor(pending.actor, actor.environment), pending.reason, resumed)


def cancel(platform: Platform, actor: Actor, key: str, *, reason: str = "") -> Launch:
    with platform.change(actor, reason) as change:
        change.workspace.require("experiments", key)
        if (pending := _pending(change, key)) is None:
            raise ConflictError(f"No start of {key} is pending. `twyman status {key}` says where it stands.")
        return settling.end(change, pending, "cancelled", f"{actor.name} cancelled the start of {key}.")


def requests(platform: Platform, environment: str, key: str) -> list[Launch]:
    """Every start that was asked for, with its gates and its balance, and the latest check. The oldest first."""
    with platform.database.reading() as connection:
        found = launches.of(connection, environment, key)
    if not found:
        platform.workspace(environment).require("experiments", key)
    return found


def _surroundings(here: Here, environment: str) -> tuple[Platform, bool]:
    """With whether there may be a week of events. A worker finds out for sure."""
    if isinstance(here, Platform):
        return here, False
    now = here.platform.clock()
    with here.log.snapshot(environment, since=now - past.READ_BACK, until=now - _NEARLY_A_WEEK) as logs:
        has_old_events = "events" in logs.paths
    sources = here.platform.workspace(environment).project.sources
    return here.platform, has_old_events or any(each.is_located for each in sources.values())


def _new(
    platform: Platform,
    change: Change,
    actor: Actor,
    key: str,
    has_history: bool,
    reason: str,
    share: float | None,
    override: Sequence[str],
) -> Launch:
    workspace = templates.as_of_today(change.workspace, key)
    plan = workspace.experiment(key)
    _check_overrides(override, [*BUILT_IN_GATES, *plan.gates], reason)
    lacking = NO_HISTORY if plan.oec or plan.guardrails else "There is no OEC or guardrail to judge."
    is_judged = has_history and lacking == NO_HISTORY
    unbalanced = "" if is_judged else "There is no week of events for an OEC or a guardrail."
    if isinstance(plan.design, Grouped):
        _require_long_enough(key, plan, plan.design)
        unbalanced = "The search balances units, and this design draws groups."
    last = workspace.runs.get(key)
    launch = replace(
        settling.asked_for(change, workspace, actor, key, reason),
        share=share,
        overrides=list(dict.fromkeys(override)),
        unbalanced="An A/A test checks chance itself." if plan.aa else unbalanced,
    )
    unanswered = "It has not been judged yet."
    return launch.with_gates(
        gates.oec(plan, has_metrics=bool(workspace.project.metrics)),
        *gates.draw(plan, Project.model_validate(last.definition).experiments[key] if last else None),
        *(Gate(name, "waiting", unanswered) if is_judged else Gate(name, "skipped", lacking) for name in ON_HISTORY),
        *(
            Gate(name, "waiting", unanswered) if name in platform.operator.gates else webhooks.unknown(name)
            for name in plan.gates
        ),
    )


def _require_long_enough(key: str, plan: Experiment, design: Grouped) -> None:
    """A run without a plan gets the default one, and could not be given another once it had begun."""
    if not plan.is_sequential:
        for each in design.problems(plan.model_copy(update={"duration": parse_duration(frozen.DEFAULT_PLAN)})):
            raise ConflictError(f"{key} has no `duration`, so it would run for {frozen.DEFAULT_PLAN}: {each.message}")


def _check_overrides(names: Sequence[str], known: Sequence[str], reason: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"--override: there is no gate '{name}'. {suggest(name, known)}")
        if name == "layer":
            raise InputError(
                "--override: a layer's room cannot be overridden, since two experiments would share units."
            )
        if name in gates.BY_A_PERSON:
            raise InputError(f"--override: `{name}` asks for someone else's word, so only `twyman approve` passes it.")
    if names and not reason.strip():
        raise InputError("Overriding a gate needs a reason, for the audit log. Give --reason.")


def _request(change: Change, launch: Launch) -> Launch:
    """Asking again for the same changes nothing. Asking for something else takes the earlier request's place."""
    require_no_members(change.workspace, launch.experiment)
    if earlier := _pending(change, launch.experiment):
        if all(getattr(earlier, name) == getattr(launch, name) for name in ("plan", "previous", "share", "overrides")):
            return earlier
        settling.end(change, earlier, "cancelled", f"A request by {launch.actor} took its place.")
    launches.add(change.connection, change.environment, launch)
    launch = settling.settle(change, launch)
    if launch.state in OPEN:
        change.record("request", f"experiments.{launch.experiment}", run=launch.run, overrides=launch.overrides)
    return launch


def _pending(change: Change, key: str) -> Launch | None:
    found = launches.unfinished(change.connection, change.environment)
    return next((each for each in found if each.experiment == key and not each.is_check), None)


def _unless_refused(launch: Launch) -> Launch:
    if launch.outcome:
        raise ConflictError(launch.outcome)
    return launch
