"""An experiment's room in its layer."""

from dataclasses import replace

from twyman.lifecycle.gates import Gate
from twyman.lifecycle.layers import resize
from twyman.lifecycle.served import Ranges
from twyman.service.experiments import require_no_members
from twyman.service.refusals import ConflictError
from twyman.service.workspace import Workspace
from twyman.store.runs import Run
from twyman.wording import listed, setting
from twyman_sdk.hashing import BUCKETS


def ranges(workspace: Workspace, key: str, held: Ranges = ()) -> Ranges:
    experiment = workspace.experiment(key)
    if experiment.layer is None:
        return ()
    taken = workspace.taken(experiment.layer, besides=key)
    if (found := resize(held, taken.values(), experiment.traffic)) is None:
        free = 1 - sum(end - first for each in taken.values() for first, end in each) / BUCKETS
        raise ConflictError(
            f"{key} needs {setting(experiment.traffic)} of the layer '{experiment.layer}', and {listed(taken)} left "
            f"{setting(round(free, 4))}. Give it a smaller `traffic`, or stop another experiment in the layer."
        )
    return found


def gate(workspace: Workspace, key: str) -> Gate:
    experiment = workspace.experiment(key)
    try:
        ranges(workspace, key)
    except ConflictError as error:
        return Gate("layer", "failed", str(error))
    room = f"The layer '{experiment.layer}' has room for its {setting(experiment.traffic)}."
    return Gate("layer", "passed", room if experiment.layer else "It is in no layer, so it needs no room.")


def widened(before: Workspace, after: Workspace) -> list[Run]:
    """The runs whose `traffic` has been raised, with the further room in their layers."""
    changed = []
    for key, run in before.runs.items():
        if not run.is_running or after.experiment(key).traffic == before.experiment(key).traffic:
            continue
        require_no_members(after, key)
        if (found := ranges(after, key, run.served.layer_ranges)) != run.served.layer_ranges:
            changed.append(replace(run, served=replace(run.served, layer_ranges=found)))
            after = replace(after, runs={**after.runs, key: changed[-1]})
    return changed
