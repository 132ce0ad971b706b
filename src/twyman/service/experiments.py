"""What can be done to a run: widening, stopping and shipping it.

Each takes the `revision` that its caller last saw, if any, and refuses to act on an experiment that has changed since.
"""

from dataclasses import replace

from twyman.errors import InputError, suggest
from twyman.lifecycle.served import Served
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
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
    revision: int | None = None,
    reason: str = "",
) -> None:
    with platform.change(actor, reason) as change:
        run, arms = started_run(change, key, revision), change.workspace.experiment(key).arms
        winner = arms[1] if variant is None and len(arms) == 2 else variant
        if winner not in arms:
            raise InputError(f"Name the variant of {key} to ship. {suggest(winner or '', arms)}")
        end_run(change, run, "ship", Served("shipped", winner=winner))


def set_share(
    platform: Platform, actor: Actor, key: str, share: float, *, revision: int | None = None, reason: str = ""
) -> None:
    """This ends a warm-up, whose units are not analysed and so may leave."""
    with platform.change(actor, reason) as change:
        run = started_run(change, key, revision)
        if not run.is_running:
            raise ConflictError(
                f"{key} is {run.served.state}, so it has no share. `twyman restart {key}` runs it again."
            )
        if share < run.served.share and not run.is_warming_up:
            raise ConflictError(
                f"{key} has {setting(run.served.share)}. With less, enrolled units would get the control and still "
                f"count in their arms. Use `twyman stop {key}`, or `twyman restart {key} --share {setting(share)}`."
            )
        if (served := replace(run.served, share=share, requests=1.0, audience={})) != run.served:
            require_no_members(change.workspace, key)
            save(change, replace(run, served=served), "share", share=share, was=run.served.share)


def save(change: Change, run: Run, action: str, **detail: object) -> None:
    runs.save(change.connection, change.environment, replace(run, revision=change.revision))
    change.record(action, f"experiments.{run.experiment}", run=run.served.version, **detail)


def latest_run(change: Change, key: str, revision: int | None) -> Run | None:
    change.workspace.require("experiments", key)
    require_fresh(key, change.workspace.changed_at("experiments", key), revision)
    return change.workspace.runs.get(key)


def started_run(change: Change, key: str, revision: int | None) -> Run:
    if (run := latest_run(change, key, revision)) is None:
        raise ConflictError(f"{key} has not started. `twyman start {key}` starts it.")
    return run


def end_run(change: Change, run: Run, action: str, outcome: Served) -> None:
    if (served := replace(run.served, state=outcome.state, winner=outcome.winner)) != run.served:
        detail = {"winner": served.winner} if served.winner else {}
        save(change, replace(run, served=served, ended_at=run.ended_at or change.now), action, **detail)


def require_no_members(workspace: Workspace, holdout: str) -> None:
    running = [key for key, run in workspace.runs.items() if run.is_running]
    if members := [key for key in running if workspace.experiment(key).holdout == holdout]:
        raise ConflictError(
            f"{holdout} is the holdout of {listed(members)}, and would take enrolled units away. "
            "Stop what runs under it, do this, and then restart those."
        )
