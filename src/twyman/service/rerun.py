"""An independent rerun: another experiment with the plan that an earlier one ran with, and a new split."""

import itertools
import secrets
from dataclasses import replace

from twyman.lifecycle.launch import Launch
from twyman.service import documents, frozen, protection, settling
from twyman.service.documents import FILE, without
from twyman.service.experiments import started_run
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError
from twyman.service.workspace import Workspace
from twyman.spec.problem import dotted
from twyman.store import launches
from twyman.store.definitions import Definition

_LONGEST_STEM = 180  # of a key's 200 characters


def replicate(
    within: Change | Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = ""
) -> str:
    """Starts it at once, and gives its key. Its plan has been through the gates, so only its layer can refuse it."""
    if isinstance(within, Platform):
        with within.change(actor, reason) as change:
            return replicate(change, actor, key, revision=revision, reason=reason)
    change, workspace = within, within.workspace
    run, name = started_run(change, key, revision), _free_key(workspace, key)
    if workspace.experiment(key).holdout_of:
        raise ConflictError(
            f"{key} is a holdout, whose units cannot be drawn again. `twyman restart {key}` runs it afresh."
        )
    if edited := [at for at in protection.departures(workspace, run) if at[0] != "experiments"]:
        raise ConflictError(
            f"{dotted(edited[0])} has changed since {key} ran, so a rerun would differ. Undo that change."
        )

    stored = workspace.definitions["experiments", key]
    as_run = frozen.overlay(documents.put_together(workspace.bodies), run.definition)["experiments"][key]
    body = without(as_run, *frozen.TIMES, "salt", "exclude", "template") | {"replicates": key, FILE: stored.body[FILE]}
    if template := stored.body.get("template"):
        body["template"] = template
    new = Definition("experiments", name, 1, documents.copied(body), stored.position, change.revision, change.now)
    launch = Launch(
        id=secrets.token_hex(8),
        experiment=name,
        run=1,
        is_check=False,
        state="started",
        actor=actor.name,
        reason=reason,
        requested_at=change.now,
        plan="",
        previous="draft",
        unbalanced=f"The last week holds the effect of {key}.",
        ended_at=change.now,
    )
    change.record("add", f"experiments.{name}", version=1, replicates=key)
    settling.begin(
        change, replace(workspace, definitions={**workspace.definitions, ("experiments", name): new}), launch
    )
    launches.add(change.connection, change.environment, launch)
    return name


def _free_key(workspace: Workspace, key: str) -> str:
    taken = {name.lower() for _, name in workspace.definitions}
    names = (f"{key[:_LONGEST_STEM]}-rerun" + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(name for name in names if name.lower() not in taken)
