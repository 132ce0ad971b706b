"""An independent rerun: the next run under the same key, with the same plan and a new split.

So the application needs no change, and the layer no more room.
"""

from dataclasses import replace

from twyman.lifecycle.run import Run
from twyman.service import certification, protection, settling
from twyman.service.experiments import started_run
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError
from twyman.service.workspace import Workspace
from twyman.spec.designs.groups import draw_of
from twyman.spec.problem import dotted
from twyman.store import launches


def replicate(
    within: Change | Platform, actor: Actor, key: str, *, revision: int | None = None, reason: str = ""
) -> str:
    """Ends the present run, begins its rerun at once, and gives the key. The plan has been through its gates."""
    if isinstance(within, Platform):
        with within.change(actor, reason) as change:
            return replicate(change, actor, key, revision=revision, reason=reason)
    change, workspace = within, within.workspace
    run = started_run(change, key, revision)
    _require_same_plan(workspace, run)
    launch = replace(
        settling.asked_for(change, workspace, actor, key, reason),
        state="started",
        share=run.served.share if run.is_running and not run.is_warming_up else None,
        unbalanced=f"The last week holds the effect of run {run.served.version}.",
        ended_at=change.now,
    )
    if not run.is_running:  # the approval of the first run ended with it
        launch = launch.with_gates(*settling.approval_gates(change, workspace, launch))
    if awaited := [each.message for each in launch.gates if each.needs_approval]:
        raise ConflictError(f"{key} is {run.state}. {' '.join(awaited)} Then replicate it.")
    settling.begin(change, workspace, launch, run.course_of_rerun(certification.winners(change, run)))
    settling.drop_stale(change, Workspace.load(change.connection, change.environment))
    launches.add(change.connection, change.environment, launch)
    return key


def _require_same_plan(workspace: Workspace, run: Run) -> None:
    key = run.experiment
    afresh = f"`twyman restart {key}` runs it afresh."
    if workspace.experiment(key).holdout_of:
        raise ConflictError(f"{key} is a holdout, whose units cannot be drawn again. {afresh}")
    if draw_of(workspace.experiment(key)):
        raise ConflictError(
            f"The groups of {key} were drawn beforehand, so a rerun would not be independent. Draw them anew with "
            f"`twyman design`, under another key and with `replicates: {key}`."
        )
    if edited := next(protection.departures(workspace, run), None):
        raise ConflictError(
            f"{dotted(edited)} has changed since {key} ran, so a rerun would differ. Undo that, or {afresh}"
        )
