"""What stands between a treatment and its launch."""

from twyman.lifecycle.headline import WINS
from twyman.lifecycle.run import Run
from twyman.service import scorecards
from twyman.service.platform import Change
from twyman.service.workspace import Workspace
from twyman.spec.project import Project


def reruns(workspace: Workspace, run: Run) -> list[Run]:
    """Those of this run, and not of an earlier one."""
    return [
        each
        for key, each in workspace.runs.items()
        if each.definition["experiments"][key].get("replicates") == run.experiment and each.started_at >= run.started_at
    ]


def objection(change: Change, run: Run, variant: str) -> str | None:
    key, plan = run.experiment, Project.model_validate(run.definition).experiments[run.experiment]
    for each in run.course.aborts:
        if each.variant == variant:
            return f"{variant} of {key} was aborted for {each.cause}."
    if not plan.certify:
        return None
    found = [run] if plan.replicates else reruns(change.workspace, run)
    if any(_has_won(change, each, variant) for each in found):
        return None
    if not found:
        return (
            f"{key} ships only once an independent rerun has won. A win starts one, as does `twyman replicate {key}`."
        )
    return f"{key} ships only once an independent rerun has won, and {variant} has not won in {found[-1].experiment}."


def _has_won(change: Change, rerun: Run, variant: str) -> bool:
    """A rerun is judged alone, at its own alpha: a second borderline win confirms the first."""
    latest = scorecards.of_run(change.connection, change.environment, rerun.experiment, rerun)
    return variant in rerun.treatments and variant in latest.verdicts and latest.verdicts[variant].verdict in WINS
