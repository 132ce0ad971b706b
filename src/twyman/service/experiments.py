"""What can be done to a run: widening, pausing, resuming, stopping and shipping it.

Each takes the `revision` that its caller last saw, if any, and refuses to act on an experiment that has changed since.
"""

from dataclasses import replace

from twyman.errors import InputError, suggest
from twyman.lifecycle.served import Served
from twyman.service import certification
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
from twyman.spec.population import MAX_EXCLUSIONS
from twyman.spec.serving import Step
from twyman.store import runs
from twyman.store.runs import Run
from twyman.wording import listed, setting


def stop(platform: Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = "") -> None:
    """Everyone gets the control. This also takes back a shipped winner."""
    with platform.change(actor, reason) as change:
        end_run(change, started_run(change, key, revision), "stop", Served("stopped"))


def ship(
    platform: Platform,
    actor: Actor,
    key: str,
    *,
    variant: str | None = None,
    override: bool = False,
    revision: int | None = None,
    reason: str = "",
) -> None:
    """A treatment that was aborted, or that lacks the rerun which `certify` asks for, needs `override` and a reason."""
    with platform.change(actor, reason) as change:
        run, arms = started_run(change, key, revision), change.workspace.experiment(key).arms
        winner = arms[1] if variant is None and len(arms) == 2 else variant
        if winner not in arms:
            raise InputError(f"Name the variant of {key} to ship. {suggest(winner or '', arms)}")
        objection = None if winner in (arms[0], run.served.winner) else certification.objection(change, run, winner)
        if objection and not (override and reason.strip()):
            raise ConflictError(f"{objection} To ship it all the same, give --override and a --reason.")
        detail = {"overrode": objection} if objection else {}
        end_run(change, run, "ship", Served("shipped", winner=winner), **detail)


def pause(platform: Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = "") -> None:
    """Everyone gets the control meanwhile. The run keeps its split, and the analysis leaves that time out."""
    with platform.change(actor, reason) as change:
        run = _running(change, key, revision)
        if not run.served.paused:
            require_no_members(change.workspace, key)
            save(change, run.paused(change.now), "pause")


def resume(platform: Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = "") -> None:
    """Ends a pause, and lifts every hold. The same evidence does not hold it again."""
    with platform.change(actor, reason) as change:
        run = _running(change, key, revision)
        if run.served.paused:
            require_no_members(change.workspace, key)
            if len(run.course.pauses) + len(change.workspace.experiment(key).exclude) >= MAX_EXCLUSIONS:
                raise ConflictError(
                    f"An analysis can leave out {MAX_EXCLUSIONS} pauses and exclusions, and {key} has as many. "
                    f"`twyman restart {key}` runs it afresh."
                )
        if run.served.paused or run.course.holds:
            save(change, run.resumed(change.now), "resume", lifted=[each.identity for each in run.course.holds])


def set_share(
    platform: Platform, actor: Actor, key: str, share: float, *, revision: int | None = None, reason: str = ""
) -> None:
    """The ramp goes on from there. This ends a warm-up, whose units are not analysed and so may leave."""
    with platform.change(actor, reason) as change:
        run = _running(change, key, revision)
        if run.served.paused:
            raise ConflictError(f"{key} is paused. `twyman resume {key}` first.")
        if share < run.served.share and not run.is_warming_up:
            raise ConflictError(
                f"{key} has {setting(run.served.share)}. With less, enrolled units would get the control and still "
                f"count in their arms. Use `twyman stop {key}`, or `twyman restart {key} --share {setting(share)}`."
            )
        if (moved := run.stepped(Step.model_construct(share=share), run.course.step, change.now)).served != run.served:
            require_no_members(change.workspace, key)
            save(change, moved, "share", share=share, was=run.served.share)


def save(change: Change, run: Run, action: str, **detail: object) -> Run:
    run = replace(run, revision=change.revision)
    runs.save(change.connection, change.environment, run)
    change.record(action, f"experiments.{run.experiment}", run=run.served.version, **detail)
    return run


def latest_run(change: Change, key: str, revision: int | None) -> Run | None:
    change.workspace.require("experiments", key)
    require_fresh(key, change.workspace.changed_at("experiments", key), revision)
    return change.workspace.runs.get(key)


def started_run(change: Change, key: str, revision: int | None) -> Run:
    if (run := latest_run(change, key, revision)) is None:
        raise ConflictError(f"{key} has not started. `twyman start {key}` starts it.")
    return run


def end_run(change: Change, run: Run, action: str, outcome: Served, **detail: object) -> None:
    if (ended := run.ended(outcome, change.now)).served != run.served:
        save(change, ended, action, **({"winner": outcome.winner} if outcome.winner else {}), **detail)


def _running(change: Change, key: str, revision: int | None) -> Run:
    if not (run := started_run(change, key, revision)).is_running:
        raise ConflictError(f"{key} is {run.state}. `twyman restart {key}` runs it afresh, with a new split.")
    return run


def require_no_members(workspace: Workspace, holdout: str) -> None:
    running = [key for key, run in workspace.runs.items() if run.is_running]
    if members := [key for key in running if workspace.experiment(key).holdout == holdout]:
        raise ConflictError(
            f"{holdout} is the holdout of {listed(members)}, and would take enrolled units away. "
            "Stop what runs under it, do this, and then restart those."
        )
