"""The edits that would corrupt what is being served or measured."""

import re
from collections.abc import Iterator

from twyman.service import frozen
from twyman.service.workspace import Workspace
from twyman.spec.problem import KeyPath, Problem
from twyman.store.runs import Run

_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}")  # OpenFeature's providers do not escape a key in a URL


def objections(before: Workspace, after: Workspace) -> Iterator[Problem]:
    yield from _keys(after)
    for key, run in before.runs.items():
        at, state = ("experiments", key), run.served.state
        if state == "stopped":
            continue
        if at not in after.bodies:
            yield Problem(at, f"this is {state}, so it cannot be removed. Keep it, or `twyman stop {key}` first.")
        elif run.is_running:
            yield from (Problem(path, _frozen_cure(path, key)) for path in departures(after, run))
            if after.experiment(key).traffic < before.experiment(key).traffic:
                yield Problem((*at, "traffic"), f"less traffic would move enrolled units. {_restart(key)}")
        elif run.served.winner not in after.experiment(key).variants:
            message = f"'{run.served.winner}' has been shipped. Keep that variant, or `twyman stop {key}` first."
            yield Problem((*at, "variants"), message)


def departures(workspace: Workspace, run: Run) -> Iterator[KeyPath]:
    return frozen.violations(run.definition, frozen.freeze(workspace.bodies, workspace.project, run.experiment))


def _frozen_cure(path: KeyPath, key: str) -> str:
    if path[0] in ("metrics", "sources"):
        return (
            f"this decides the running experiment {key}, so it is frozen. Define the new one under another name, or "
            f"`twyman stop {key}`, apply this, and `twyman restart {key}`."
        )
    return f"{key} is running, and a change here would corrupt its result. {_restart(key)}"


def _restart(key: str) -> str:
    return f"Undo the change, or `twyman stop {key}`, apply it, and `twyman restart {key}`."


def _keys(workspace: Workspace) -> Iterator[Problem]:
    """An analysis matches keys whatever their case, and a removed experiment's exposures remain."""
    spellings = {key.lower(): ("experiments", key) for key in workspace.runs}
    for item in workspace.bodies:
        if item[0] not in ("experiments", "flags"):
            continue
        if not _KEY.fullmatch(item[1]):
            yield Problem(item, "a key is up to 200 letters, digits, '_', '.' and '-', like new-checkout. Rename it.")
        elif (other := spellings.setdefault(item[1].lower(), item)) != item:
            yield Problem(item, f"{'.'.join(other)} has this key already, whatever the case. Choose another.")
