"""Starting, widening, stopping and shipping an experiment.

Each takes the `revision` that its caller last saw, if any, and refuses to act on an experiment that has changed since.
"""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from twyman.errors import InputError, suggest
from twyman.lifecycle.layers import resize
from twyman.lifecycle.served import Ranges, Served
from twyman.service import frozen
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
from twyman.spec.serving import Step
from twyman.store import runs
from twyman.store.runs import Run
from twyman.wording import listed, setting
from twyman_sdk.hashing import BUCKETS


def start(
    platform: Platform,
    actor: Actor,
    key: str,
    *,
    share: float | None = None,
    revision: int | None = None,
    reason: str = "",
) -> None:
    with platform.change(actor, reason) as change:
        if (run := _latest(change, key, revision)) is None:
            _launch(change, key, 1, share, "start")
        elif not run.is_running:
            raise ConflictError(
                f"{key} is {run.served.state}. `twyman restart {key}` runs it afresh, with a new split."
            )
        elif share not in (None, run.served.share):
            raise ConflictError(f"{key} is running already. `twyman share {key} SHARE` changes its share.")


def restart(
    platform: Platform,
    actor: Actor,
    key: str,
    *,
    share: float | None = None,
    revision: int | None = None,
    reason: str = "",
) -> None:
    with platform.change(actor, reason) as change:
        run = _started(change, key, revision)
        _end(change, run, "stop", Served("stopped"))
        _launch(change, key, run.served.version + 1, share, "restart")


def stop(platform: Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = "") -> None:
    """Everyone gets the control. This also takes back a shipped winner."""
    with platform.change(actor, reason) as change:
        _end(change, _started(change, key, revision), "stop", Served("stopped"))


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
        run, arms = _started(change, key, revision), change.workspace.experiment(key).arms
        winner = arms[1] if variant is None and len(arms) == 2 else variant
        if winner not in arms:
            raise InputError(f"Name the variant of {key} to ship. {suggest(winner or '', arms)}")
        _end(change, run, "ship", Served("shipped", winner=winner))


def set_share(
    platform: Platform, actor: Actor, key: str, share: float, *, revision: int | None = None, reason: str = ""
) -> None:
    """This ends a warm-up, whose units are not analysed and so may leave."""
    with platform.change(actor, reason) as change:
        run = _started(change, key, revision)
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
            _require_no_members(change.workspace, key)
            save(change, replace(run, served=served), "share", share=share, was=run.served.share)


def widened(before: Workspace, after: Workspace) -> list[Run]:
    """The runs whose `traffic` has been raised, with the further room in their layers."""
    changed = []
    for key, run in before.runs.items():
        if not run.is_running or after.experiment(key).traffic == before.experiment(key).traffic:
            continue
        _require_no_members(after, key)
        if (ranges := _room(after, key, run.served.layer_ranges)) != run.served.layer_ranges:
            changed.append(replace(run, served=replace(run.served, layer_ranges=ranges)))
            after = replace(after, runs={**after.runs, key: changed[-1]})
    return changed


def save(change: Change, run: Run, action: str, **detail: object) -> None:
    runs.save(change.connection, change.environment, replace(run, revision=change.revision))
    change.record(action, f"experiments.{run.experiment}", run=run.served.version, **detail)


def _latest(change: Change, key: str, revision: int | None) -> Run | None:
    change.workspace.require("experiments", key)
    require_fresh(key, change.workspace.changed_at("experiments", key), revision)
    return change.workspace.runs.get(key)


def _started(change: Change, key: str, revision: int | None) -> Run:
    if (run := _latest(change, key, revision)) is None:
        raise ConflictError(f"{key} has not started. `twyman start {key}` starts it.")
    return run


def _launch(change: Change, key: str, version: int, share: float | None, action: str) -> None:
    workspace = change.workspace
    _require_no_members(workspace, key)
    ramp = workspace.experiment(key).ramp
    step = ramp[0] if ramp and share is None else Step.model_construct(share=share or 1.0)
    served = Served(
        "running",
        version,
        secrets.token_hex(8),
        step.share,
        layer_ranges=_room(workspace, key, ()),
        requests=step.requests,
        audience=step.targeting,
    )
    definition = frozen.freeze(workspace.bodies, workspace.project, key)
    runs.add(change.connection, change.environment, Run(key, served, definition, change.now, None, change.revision))
    change.record(action, f"experiments.{key}", run=version, share=served.share)


def _end(change: Change, run: Run, action: str, outcome: Served) -> None:
    if (served := replace(run.served, state=outcome.state, winner=outcome.winner)) != run.served:
        detail = {"winner": served.winner} if served.winner else {}
        save(change, replace(run, served=served, ended_at=run.ended_at or change.now), action, **detail)


def _require_no_members(workspace: Workspace, holdout: str) -> None:
    running = [key for key, run in workspace.runs.items() if run.is_running]
    if members := [key for key in running if workspace.experiment(key).holdout == holdout]:
        raise ConflictError(
            f"{holdout} is the holdout of {listed(members)}, and would take enrolled units away. "
            "Stop what runs under it, do this, and then restart those."
        )


def _room(workspace: Workspace, key: str, held: Ranges) -> Ranges:
    experiment = workspace.experiment(key)
    if experiment.layer is None:
        return ()
    taken = workspace.taken(experiment.layer, besides=key)
    if (ranges := resize(held, taken.values(), experiment.traffic)) is None:
        raise ConflictError(
            f"{key} needs {setting(experiment.traffic)} of the layer '{experiment.layer}', and {listed(taken)} left "
            f"{setting(_free(taken))}. Give it a smaller `traffic`, or stop another experiment in the layer."
        )
    return ranges


def _free(taken: Mapping[str, Ranges]) -> float:
    return (BUCKETS - sum(end - first for ranges in taken.values() for first, end in ranges)) / BUCKETS
