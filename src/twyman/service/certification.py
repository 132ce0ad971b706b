"""What stands between a treatment and its launch."""

from twyman.lifecycle.headline import WINS
from twyman.lifecycle.run import Run
from twyman.service import scorecards
from twyman.service.platform import Change
from twyman.service.workspace import Workspace
from twyman.spec.project import Project


def reruns(workspace: Workspace, run: Run) -> list[Run]:
    """The other experiments that name this one under `replicates`, and began after this run."""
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
    is_rerun = plan.replicates or variant in run.course.confirms
    if any(variant in winners(change, each) for each in [*[run] * bool(is_rerun), *reruns(change.workspace, run)]):
        return None
    cure = f"{variant} has not won in it yet." if is_rerun else f"A win starts one, as does `twyman replicate {key}`."
    return f"{key} ships only once an independent rerun has won. {cure}"


def winners(change: Change, run: Run) -> list[str]:
    """A rerun is judged alone, at its own alpha: a second borderline win confirms the first."""
    verdicts = scorecards.of_run(change.connection, change.environment, run.experiment, run).verdicts
    return [name for name in run.treatments if name in verdicts and verdicts[name].verdict in WINS]
