"""Starting an experiment, and giving it room in its layer."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from twyman.lifecycle.layers import resize
from twyman.lifecycle.served import Ranges, Served
from twyman.service import frozen
from twyman.service.experiments import end_run, latest_run, require_no_members, started_run
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError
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
        if (run := latest_run(change, key, revision)) is None:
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
        run = started_run(change, key, revision)
        end_run(change, run, "stop", Served("stopped"))
        _launch(change, key, run.served.version + 1, share, "restart")


def widened(before: Workspace, after: Workspace) -> list[Run]:
    """The runs whose `traffic` has been raised, with the further room in their layers."""
    changed = []
    for key, run in before.runs.items():
        if not run.is_running or after.experiment(key).traffic == before.experiment(key).traffic:
            continue
        require_no_members(after, key)
        if (ranges := _room(after, key, run.served.layer_ranges)) != run.served.layer_ranges:
            changed.append(replace(run, served=replace(run.served, layer_ranges=ranges)))
            after = replace(after, runs={**after.runs, key: changed[-1]})
    return changed


def _launch(change: Change, key: str, version: int, share: float | None, action: str) -> None:
    workspace = change.workspace
    require_no_members(workspace, key)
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
