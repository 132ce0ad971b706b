"""Makes the moves that `lifecycle.pilot` decides, each in one transaction with its audit entry and its alert."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime

from twyman.errors import InputError
from twyman.lifecycle import pilot
from twyman.lifecycle.pilot import Move
from twyman.lifecycle.ramp import Evidence
from twyman.lifecycle.run import Run
from twyman.service import alerts, briefing, certification, experiments, launch
from twyman.service.keeping import alert_on
from twyman.service.live import Live
from twyman.service.platform import SERVER, Actor, Change, Platform
from twyman.service.run_spec import outside_exposures
from twyman.service.scorecards import place_of
from twyman.service.watch import Watch
from twyman.service.workspace import Workspace
from twyman.spec.experiment import Experiment
from twyman.store import runs
from twyman.store import scorecards as store
from twyman.store.scorecards import Standing

Rule = Callable[[Experiment, Run, Evidence, datetime], Move | None]

_CURES = {
    "hold": " `twyman resume {key}` lets it go on.",
    "certify": " The rerun has a new split, and is judged alone. `twyman status {key}` follows it.",
}

logger = logging.getLogger(__name__)


class Autopilot:
    """It reads the runs from memory, so a pass that finds nothing to do costs the same however many are defined."""

    def __init__(self, platform: Platform, live: Live, watch: Watch) -> None:
        self._platform, self._live, self._watch = platform, live, watch
        self._awake_since = platform.clock()
        self.moves: Counter[str] = Counter()
        self.errors = 0

    def guard(self) -> None:
        """Answers the watch's alarms. It reads no scorecard, and waits for nothing but the database."""
        for workspace, running in self._running():
            for run in running:
                self._fly(workspace, run, pilot.protect, self.evidence(workspace, run, Standing()))

    def steer(self) -> None:
        for workspace, running in self._running():
            with self._platform.database.reading() as connection:
                found = store.of_latest_runs(connection, workspace.environment, [each.experiment for each in running])
            for run in running:
                standing = found.get(place_of(workspace.environment, run.experiment, run), Standing())
                self._fly(workspace, run, pilot.decide, self.evidence(workspace, run, standing))

    def evidence(self, workspace: Workspace, run: Run, standing: Standing) -> Evidence:
        vitals = self._watch.vitals(workspace.environment).get(run.experiment)
        return Evidence(
            self._awake_since,
            vitals if vitals and vitals.version == run.served.version else None,
            None if briefing.edited(workspace, standing) else standing.headline,
            standing.attempts.error,
            is_outside=bool(outside_exposures(workspace, run.experiment)),
        )

    def _running(self) -> Iterator[tuple[Workspace, list[Run]]]:
        for edition in self._live.editions.values():
            if running := [run for run in edition.workspace.runs.values() if run.is_running]:
                yield edition.workspace, running

    def _fly(self, workspace: Workspace, run: Run, rule: Rule, evidence: Evidence) -> None:
        """A step ends the pass, since the next must rest on evidence from after it."""
        try:
            plan = workspace.experiment(run.experiment)
            while move := rule(plan, run, evidence, self._platform.clock()):
                if (saved := self._make(workspace, run, move)) is None or move.action == "step":
                    return
                run = saved
        except Exception:
            self.errors += 1
            logger.exception("%s in %s could not be steered.", run.experiment, workspace.environment)

    def _make(self, workspace: Workspace, run: Run, move: Move) -> Run | None:
        try:
            return self._commit(workspace, run, move)
        except InputError as error:
            if move.action != "certify":
                raise
            reason = f"{move.reason} But the rerun could not start: {error} Then `twyman replicate {run.experiment}`."
            title = f"The rerun of {run.experiment} could not start"
            return self._commit(workspace, run, Move("alert", move.run, reason, ("failure", title)))

    def _commit(self, workspace: Workspace, run: Run, move: Move) -> Run | None:
        """None if the run has changed since the move was decided. The next pass decides afresh."""
        key, actor = run.experiment, Actor(SERVER, workspace.environment)
        with self._platform.change(actor, move.reason) as change:
            if runs.last(change.connection, actor.environment, key) != run:
                return None
            after = experiments.save(change, move.run, move.action, **_detail(move))
            if move.action == "certify" and not certification.reruns(change.workspace, run):  # none by a person
                launch.replicate(change, actor, key)
            _alert(change, after, move)
        self.moves[move.action] += 1
        return after


def _detail(move: Move) -> dict[str, object]:
    if move.trouble:
        return {name: getattr(move.trouble, name) for name in ("trigger", "variant", "metric")}
    if move.action == "reweigh":
        return {"batch": move.run.course.batches[-1].number, "weights": move.run.course.batches[-1].weights}
    return {"step": move.run.course.step + 1, "share": move.run.served.share} if move.action == "step" else {}


def _alert(change: Change, run: Run, move: Move) -> None:
    if move.alert:
        kind, title = move.alert
        cure = _CURES.get(move.action, "").format(key=run.experiment)
        place = place_of(change.environment, run.experiment, run)
        alert = alert_on(place, kind, run.course.heard[-1], title, move.reason + cure)
        alerts.send(change.connection, change.environment, alert, change.now)
