"""The calculator beside the experiment's form: from the team's own traffic, or from figures that were typed in."""

import json
import re
from dataclasses import dataclass
from datetime import timedelta

from twyman.analysis.planning import baseline
from twyman.analysis.planning.options import Options, figure
from twyman.analysis.planning.traffic import Sizing
from twyman.errors import InputError
from twyman.server.web.forms import Form
from twyman.server.web.visit import Visit
from twyman.service import calculator, editing, frozen
from twyman.service.documents import Document
from twyman.service.mistakes import FieldError
from twyman.service.refusals import BusyError
from twyman.service.workers import Progress
from twyman.spec.experiment import Experiment
from twyman.spec.values import parse_duration

_LABELS = {
    "baseline": "Today's value",
    "sd": "Standard deviation",
    "daily-units": "Users a day",
    "mde": "Lift worth finding",
    "weeks": "Length",
    "weights": "Variants",
}


@dataclass(frozen=True)
class Plan:
    sizing: Sizing | None = None
    progress: str | None = None  # while past weeks are being measured
    is_typed: bool = False


def of(visit: Visit, body: Document, form: Form) -> Plan:
    plan = editing.experiment_of(visit.workspace, body)
    if form["figures.baseline"] and form["figures.daily"]:
        return Plan(_from_figures(plan, form), is_typed=True)
    if not (plan.oec or plan.guardrails):
        return Plan()
    if sizing := calculator.calculate(visit.platform, visit.environment, body):
        return Plan(sizing)

    def measure(progress: Progress) -> InputError | None:
        try:
            calculator.measure(visit.here, visit.environment, body, progress)
        except InputError as error:
            return error  # a job that failed would be started again at every key press
        return None

    asked = [plan.unit, plan.targeting, plan.oec, [*plan.guardrails], visit.workspace.revision, f"{visit.now:%F %H}"]
    try:
        job = visit.start("Measuring past weeks", measure, identity=json.dumps(asked))
    except BusyError:
        return Plan(progress="Waiting for its turn")
    if job.result:
        raise job.result
    return Plan(progress=job.progress or "Reading past events")


def _from_figures(plan: Experiment, form: Form) -> Sizing:
    """For the first OEC or, in a rollout, the strictest guardrail."""
    length = plan.duration or parse_duration(frozen.DEFAULT_PLAN)
    weeks = max(length // timedelta(weeks=1), 1)
    tolerances = filter(None, plan.guardrails.values() if plan.rollout else ())
    try:
        daily = (
            figure("--daily-units", form["figures.daily"]) * plan.traffic * (plan.ramp[-1].share if plan.ramp else 1)
        )
        lift = min(tolerances, default=None) or plan.mde or plan.prediction
        options = Options(
            baseline=form["figures.baseline"],
            sd=form["figures.sd"] or None,
            mde=f"{100 * lift}%" if lift else None,
            weeks=weeks,
            daily_units=daily,
            weights=[weight for weight in plan.weights[0] if weight],
            alpha=plan.alpha / max(len(plan.oec), 1),
            sides=plan.sides,
        )
        answer = baseline.plan(options)
    except InputError as error:
        raise FieldError({"": re.sub(r"--([a-z-]+)", lambda flag: _LABELS.get(flag[1], flag[1]), str(error))}) from None
    [metric] = answer.metrics
    needed = metric.needed.weeks if metric.needed else None
    return Sizing(None if plan.open_ended else weeks, needed, answer.rules.power, [metric], {}, list(answer.warnings))
