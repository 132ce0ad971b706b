"""Experiments at a glance, with what each needs of a person. No report is unpacked, and no figure is given away."""

from dataclasses import dataclass, replace
from datetime import datetime

from twyman.lifecycle import needs, ramp
from twyman.lifecycle.launch import Launch
from twyman.lifecycle.needs import Need, Situation
from twyman.lifecycle.run import Run
from twyman.scorecard import Verdict
from twyman.service import aborted, certification, decisions, scorecards
from twyman.service.decisions import Decision
from twyman.service.installation import Installation
from twyman.service.scorecards import Latest
from twyman.service.workspace import Workspace
from twyman.spec.experiment import Experiment
from twyman.store import latest
from twyman.store.scorecards import Standing


@dataclass(frozen=True)
class Glance:
    key: str
    plan: Experiment
    run: Run | None
    phase: str
    needs: list[Need]
    verdicts: dict[str, Verdict]
    health: str | None
    complete: float | None
    request: Launch | None
    decision: Decision | None
    changed_at: datetime

    @property
    def is_running(self) -> bool:
        return bool(self.run and self.run.is_running)

    @property
    def traffic(self) -> float | None:
        """The share of its audience that it enrols now."""
        return self.run.served.share * self.plan.traffic if self.run and self.run.state == "running" else None


def listing(here: Installation, workspace: Workspace) -> list[Glance]:
    """Those that need a person come first, then those that run, then drafts. Within each, the last to change."""
    with here.platform.database.reading() as connection:
        asked = latest.unmet_requests(connection, workspace.environment)
        decided = decisions.of_all(connection, workspace.environment)
    found = scorecards.verdicts(here.platform, workspace.environment)
    glances = [
        _glance(here, workspace, key, found.get(key), asked.get(key), decided.get(key))
        for key in workspace.project.experiments
    ]
    return sorted(glances, key=_rank)


def of(here: Installation, workspace: Workspace, key: str, card: Latest | None) -> Glance:
    with here.platform.database.reading() as connection:
        asked = latest.unmet_requests(connection, workspace.environment, key).get(key)
        decided = decisions.of_all(connection, workspace.environment, key).get(key)
    return _glance(here, workspace, key, card, asked, decided)


def _glance(
    here: Installation,
    workspace: Workspace,
    key: str,
    card: Latest | None,
    request: Launch | None,
    decision: Decision | None,
) -> Glance:
    plan, run, defined = workspace.experiment(key), workspace.runs.get(key), workspace.definitions["experiments", key]
    aborts = run.course.aborts if run else ()
    verdicts = {str(each.variant): aborted.verdict_of(each) for each in aborts} | (card.verdicts if card else {})
    health = card.health if card else None
    if (mismatch := aborted.mismatch_among(aborts)) and health != "block":
        health, verdicts = "block", dict.fromkeys(verdicts, aborted.verdict_of(mismatch))
    names: dict[str, str] = {variant: each.verdict for variant, each in verdicts.items()}
    version, complete = run.served.version if run else 0, card.complete if card else None
    is_decided = bool(decision and (decision.run, decision.verdicts) == (version, names))
    is_moot = request and decision and decision.time >= request.requested_at and request.ended_at
    situation = Situation(
        run=run,
        request=None if is_moot else request,
        verdicts=names,
        is_blocked=health == "block",
        is_over=complete == 1,
        has_failed=bool(card and card.error) and not (is_decided and run and run.ended_at),
        is_stalled=False,
        is_decided=is_decided,
        awaits_rerun=False,
    )
    has_next_step = False
    if run and run.is_running:
        has_next_step = ramp.position(plan.ramp, run).following is not None
        awaits_rerun = plan.certify and not plan.replicates and _awaits_rerun(here, workspace, run)
        situation = replace(situation, is_stalled=_is_stalled(here, workspace, run), awaits_rerun=awaits_rerun)
    return Glance(
        key,
        plan,
        run,
        needs.phase(run, request, has_next_step=has_next_step),
        needs.needs(situation),
        verdicts,
        health,
        complete,
        request,
        decision,
        (run.ended_at or run.started_at) if run else defined.created_at,
    )


def _awaits_rerun(here: Installation, workspace: Workspace, run: Run) -> bool:
    """While every rerun is still open, there is nothing to do."""
    reruns = certification.reruns(workspace, run)
    with here.platform.database.reading() as connection:
        found = [scorecards.of_run(connection, workspace.environment, each.experiment, each) for each in reruns]
    verdicts = {each.verdict for card in found for each in card.verdicts.values()}
    return any(each.is_running for each in reruns) and verdicts <= {"continue", "undecided"}


def _is_stalled(here: Installation, workspace: Workspace, run: Run) -> bool:
    if not any(each.startswith(("stall:", "watch:")) for each in run.course.heard):
        return False
    evidence = here.scheduler.autopilot.evidence(workspace, run, Standing())
    waits = ramp.waiting(workspace.experiment(run.experiment), run, evidence, here.platform.clock())
    return any(each.is_fault and each.cause != "scorecard" for each in waits)


def _rank(glance: Glance) -> tuple[int, int, float]:
    urgency = needs.URGENCY.index(glance.needs[0].kind) if glance.needs else len(needs.URGENCY)
    stage = 0 if glance.is_running or glance.phase == "starting" else 2 if glance.run else 1
    return urgency, stage, -glance.changed_at.timestamp()
