"""Sizing in two steps: a slow measurement of each metric on an audience's past weeks, then instant arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from twyman.analysis.planning import sizing
from twyman.analysis.planning.answer import MetricPlan, Point
from twyman.analysis.planning.audience import Audience
from twyman.analysis.planning.from_spec import LONGEST_WEEKS
from twyman.analysis.planning.growth import Growth
from twyman.analysis.planning.options import Options
from twyman.analysis.planning.past_logs import WEEK
from twyman.analysis.planning.replay import Replay, replay
from twyman.analysis.planning.sizing import Noise, Question
from twyman.query.events import Clock
from twyman.query.formula import MICROSECOND
from twyman.query.units import DAY
from twyman.scorecard import DECISION_ROLES, Role
from twyman.spec.experiment import Experiment
from twyman.wording import counted

MOST_WEEKS = 4  # that are replayed


@dataclass(frozen=True)
class Week:
    units: int
    noise: Noise | str  # the text says why there is none
    is_adjusted: bool


@dataclass(frozen=True)
class Baseline:
    """One metric in pretend experiments of 1, 2, ... weeks. It holds for any split, traffic and effect."""

    is_rate: bool
    weeks: list[Week]  # none without a week of history
    notes: list[str]


@dataclass(frozen=True)
class Sizing:
    planned_weeks: int | None  # None if it is open-ended
    needed_weeks: int | None  # None if no metric has a target, or one would need over a year
    power: float  # what `needed` means
    metrics: list[MetricPlan]
    unmeasured: dict[str, str]  # the other decision metrics, each with the reason
    notes: list[str]


def measure(logs: Audience, span: tuple[int, int] | None) -> dict[str, Baseline]:
    """The decision metrics. Every replay stops where the history does."""
    first, end = span or (0, 0)
    replays, count = [], min((end - first) // (WEEK * DAY), MOST_WEEKS)
    for weeks in range(1, count + 1):
        logs.job.progress(f"Replaying {counted(weeks, 'week')} of {count}")
        start = end - weeks * WEEK * DAY
        earliest = start - logs.plan.pre_period // MICROSECOND
        replays.append(replay(logs, Clock(earliest if earliest >= first else start, start, end)))
    return {
        info.name: Baseline(
            info.is_rate, [Week(each.units, each.noise[info.name], each.is_adjusted) for each in replays], logs.notes()
        )
        for info in logs.metrics
        if info.role in DECISION_ROLES
    }


def size(baselines: Mapping[str, Baseline], experiment: Experiment, default_plan: timedelta) -> Sizing:
    """An OEC's target is its `mde`, or else the `prediction` for the first. A guardrail's is its tolerance."""
    rules = Options().rules(experiment.model_copy(update={"phases": ()}))
    planned = None if experiment.open_ended else max((experiment.duration or default_plan) // timedelta(weeks=1), 1)
    share = experiment.traffic * (experiment.ramp[-1].share if experiment.ramp else 1)
    metrics, unmeasured = [], {}
    for name, role, target in _targets(experiment):
        weeks = baselines[name].weeks
        growth = Growth([Replay(round(each.units * share), {name: each.noise}, each.is_adjusted) for each in weeks])
        if obstacle := growth.obstacle(name) if weeks else "there is under a week of events":
            unmeasured[name] = obstacle
        else:
            metrics.append(_plan(growth, name, baselines[name].is_rate, Question(rules, role, target), planned))
    needs = [each.needed.weeks if each.needed else None for each in metrics if each.target]
    needed = None if None in needs else max(filter(None, needs), default=None)
    own = [baselines[each.name] for each in metrics]
    return Sizing(planned, needed, rules.power, metrics, unmeasured, _notes(own))


def _targets(experiment: Experiment) -> list[tuple[str, Role, float | None]]:
    predicted = {name: abs(experiment.prediction or 0) or None for name in experiment.oec[:1]}
    oecs: list[tuple[str, Role, float | None]] = [
        (name, "oec", experiment.mde or predicted.get(name)) for name in experiment.oec
    ]
    return [*oecs, *((name, "guardrail", tolerance or None) for name, tolerance in experiment.guardrails.items())]


def _plan(growth: Growth, name: str, is_rate: bool, question: Question, planned: int | None) -> MetricPlan:
    last = growth.measured_weeks

    def at(weeks: int) -> Point:
        noise, units = growth.noise(name, weeks), growth.units(weeks)
        if weeks > last and noise is None and (noise := growth.noise(name, last)):
            # One replay shows no trend. At best, precision grows as fast as time.
            noise = replace(noise, variance=noise.variance * units / max(growth.units(last), 1) * last / weeks)
        return question.point(noise, units, weeks, extrapolated=weeks > last)

    points = map(at, range(1, LONGEST_WEEKS + 1) if question.target else ())
    needed = next((each for each in points if (each.power or 0) >= question.rules.power), None)
    curve = [at(weeks) for weeks in sizing.weeks_shown(planned, needed.weeks if needed else None)]
    return MetricPlan(name, question.role, is_rate, question.target, needed, at(planned) if planned else None, curve)


def _notes(baselines: list[Baseline]) -> list[str]:
    notes = list(dict.fromkeys(note for each in baselines for note in each.notes))
    if any(len(each.weeks) == 1 for each in baselines):
        notes.append("There is one week of history, so longer plans are judged as if every week added as much.")
    return notes
