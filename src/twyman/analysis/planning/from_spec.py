"""A plan for each OEC and guardrail of an experiment, from the spec's own past events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from twyman.analysis.job import Job, silent
from twyman.analysis.planning import clusters, sizing
from twyman.analysis.planning.answer import Answer, MetricPlan, Point, Rules, Unknown
from twyman.analysis.planning.baseline import DEFAULT_WEEKS
from twyman.analysis.planning.clusters import Grouping
from twyman.analysis.planning.growth import Growth
from twyman.analysis.planning.options import Options
from twyman.analysis.planning.past_logs import WEEK, PastLogs
from twyman.analysis.planning.replay import replay
from twyman.analysis.planning.sizing import Question
from twyman.analysis.randomised import clustered_by, mixed
from twyman.analysis.timeline import instant, moment, spoken
from twyman.query.events import Clock
from twyman.query.formula import MICROSECOND
from twyman.query.units import DAY
from twyman.scorecard import DECISION_ROLES, MetricInfo, Period
from twyman.spec.designs.groups import Pairs, Switchback
from twyman.spec.experiment import Experiment
from twyman.spec.load import Spec
from twyman.wording import counted, days, listed, percent, setting

LONGEST_WEEKS = 52  # how far the search for enough power goes
MOST_REPLAYS = 26
TRUSTED_REACH = 2  # times the longest replay

_UNMATCHED = "Matching is not counted with --cluster-size, so this understates the power."
_WITHIN_PAIRS = (
    "The errors come from the differences within the design's pairs, so they are rough with few pairs, and somewhat "
    "too small on the dates that matched them."
)


@dataclass(frozen=True)
class Origin:
    """Which events to replay."""

    experiment: str | None
    source: str | None
    as_of: datetime | None
    frames: Mapping[str, object]


def plan(job: Job, spec: Spec, origin: Origin, options: Options) -> Answer:
    key, experiment = _experiment(spec, origin.experiment, options)
    rules, lift = options.rules(experiment), options.lift or experiment.mde
    planned = options.planned_weeks or (experiment.duration and max(experiment.duration // timedelta(weeks=1), 1))
    logs = PastLogs(replace(job, progress=silent), spec, key, origin.frames, origin.source)
    grouping = clusters.given(options)
    if grouping is None and isinstance(experiment.design, Switchback):
        raise spec.error(
            ("experiments", key, "design"),
            "a switchback's evidence is its blocks, and counting units would overstate its power. Give the units in a "
            "block with --cluster-size, and their --icc, which the report of an A/A switchback shows.",
        )
    if grouping is None:
        logs.read_clusters()
    job.progress("Finding the history")
    first, end = _history(logs, origin.as_of)
    growth = _replayed(job, logs, first, end, planned or 0, grouping)

    infos = [each for each in logs.metrics if each.role in DECISION_ROLES]
    sizers = [
        _Sizer(growth, each, Question(rules, each.role, lift and abs(lift) if each.role == "oec" else each.tolerance))
        for each in infos
    ]
    has_goal = bool(lift) if experiment.oec else any(each.tolerance for each in infos)
    unknown: Unknown = "effect" if not has_goal else "power" if options.weeks is not None else "units"
    horizon = planned or (None if has_goal else min(DEFAULT_WEEKS, growth.measured_weeks))
    needs = [each.needed for each in sizers if each.question.target]
    weeks = _longest(needs) if unknown == "units" else horizon
    metrics = [each.plan(horizon, weeks) for each in sizers]
    points = [each.at(weeks) for each in sizers] if weeks else []
    powers = [point.power for point, each in zip(points, sizers, strict=False) if each.question.target]
    clustered = points[0].clusters if points else None
    return Answer(
        units=points[0].units if points else None,
        weeks=weeks,
        power=None if None in powers else min(filter(None, powers), default=rules.power if points else None),
        detectable_effect=points[0].detectable_effect if points else None,
        solved_for=unknown,
        extrapolated=any(point.extrapolated for point in points),
        split_cost=sizing.split_cost(rules),
        rules=rules,
        metrics=metrics,
        warnings=[text for each, own in zip(sizers, metrics, strict=True) for text in each.warnings(own, weeks)],
        notes=[
            *clusters.notes(clustered),
            *_history_notes(logs, growth, end),
            *_spec_notes(experiment, metrics, rules),
            *sizing.rule_notes(rules),
        ],
        experiment=key,
        history=Period(moment(first), moment(end)),
        clusters=clustered,
    )


def _experiment(spec: Spec, key: str | None, options: Options) -> tuple[str, Experiment]:
    why = f"is measured from the events that {spec.label} names. Leave it out, or plan without the spec."
    options.refuse(["baseline", "sd", "skewness", "daily_units"], why)
    options.refuse(["units"], "follows from the length here, since units return. Give --weeks instead.")
    key, experiment = spec.experiment(key)
    if not (experiment.oec or experiment.guardrails):
        raise spec.error(("experiments", key), "there is no metric to plan for. Name one under `oec`.")
    if options.weights is None and not (experiment.weights[-1][0] and any(experiment.weights[-1][1:])):
        message = "the last split leaves nothing to compare. Give the control and a treatment weights above zero."
        raise spec.error(("experiments", key, "phases" if experiment.phases else "variants"), message)
    return key, experiment


def _history(logs: PastLogs, as_of: datetime | None) -> tuple[int, int]:
    """The whole days before the start or, where those are too few, the latest ones."""
    zone, start = logs.spec.project.timezone, logs.plan.start
    now = instant(datetime.now(UTC), zone)
    limit = min(now, instant(as_of, zone)) if as_of else now
    midnight = instant(start or (as_of or datetime.now()).replace(hour=0, minute=0, second=0, microsecond=0), zone)
    today = (limit - midnight) // DAY
    for before in dict.fromkeys([min(today, 0) if start and not as_of else today, today]):
        if covered := logs.covered_days(midnight, before):
            return midnight + covered.start * DAY, midnight + covered.stop * DAY
    raise logs.spec.error(
        ("sources",),
        f"planning needs a whole week of events before {spoken(limit)}, and these logs hold less. Add older events, "
        "or plan without a spec: `twyman plan --baseline 0.05 --mde 5%`.",
    )


def _replayed(job: Job, logs: PastLogs, first: int, end: int, planned_weeks: int, grouping: Grouping | None) -> Growth:
    """Every replay stops where the history does, which leaves the most room for a pre-period."""
    count = min((end - first) // (WEEK * DAY), max(sizing.FEWEST_WEEKS_SHOWN, planned_weeks), MOST_REPLAYS)
    replays = []
    for weeks in range(1, count + 1):
        job.progress(f"Replaying {counted(weeks, 'week')} of {count}")
        start = end - weeks * WEEK * DAY
        history_start = start - logs.plan.pre_period // MICROSECOND
        replays.append(replay(logs, Clock(history_start if history_start >= first else start, start, end), grouping))
    return Growth(replays)


def _longest(needs: Sequence[Point | None]) -> int | None:
    return None if None in needs else max(each.weeks or 0 for each in needs if each)


class _Sizer:
    def __init__(self, growth: Growth, metric: MetricInfo, question: Question) -> None:
        self._growth = growth
        self._metric = metric
        self.question = question
        self._reach = max(LONGEST_WEEKS if growth.has_trend(metric.name) else 0, growth.measured_weeks)
        points = map(self.at, range(1, self._reach + 1) if question.target else ())
        self.needed = next((each for each in points if (each.power or 0) >= question.rules.power), None)

    def at(self, weeks: int) -> Point:
        growth = self._growth
        noise = growth.noise(self._metric.name, weeks)
        return self.question.point(noise, growth.units(weeks), weeks, extrapolated=weeks > growth.measured_weeks)

    def plan(self, horizon: int | None, weeks: int | None) -> MetricPlan:
        metric, target = self._metric, self.question.target
        enough = self.needed.weeks if self.needed else self._reach if target else None
        shown = sizing.weeks_shown(horizon, weeks, enough, self._growth.measured_weeks)
        curve = [point for point in map(self.at, shown) if point.se or not point.extrapolated]
        planned = self.at(horizon) if horizon else None
        return MetricPlan(metric.name, metric.role, metric.is_rate, target, self.needed, planned, curve)

    def warnings(self, metric: MetricPlan, weeks: int | None) -> Iterator[str]:
        name, power = metric.name, setting(self.question.rules.power)
        if obstacle := self._growth.obstacle(name):
            yield f"There is no plan for {name}: in the history, {obstacle}."
            return
        if not self._growth.has_trend(name):
            yield f"Only one replay measures {name}, which gives no trend for longer tests. Add older events."
        elif metric.target and not metric.needed:
            cure = "Tolerate more harm" if metric.role == "guardrail" else "Look for a larger lift"
            yield f"Even {self._reach} weeks give {name} under {power} power. {cure}, or pick a less noisy metric."
        elif metric.needed and (metric.needed.weeks or 0) > TRUSTED_REACH * self._growth.measured_weeks:
            measured = counted(self._growth.measured_weeks, "week")
            yield (
                f"The length for {name} lies far beyond the {measured} replayed, and may never be enough: returning "
                "units add less and less. Add older events, or look for a larger effect."
            )
        if (planned := metric.planned) and planned.power and planned.power < self.question.rules.power:
            length = counted(planned.weeks or 0, "week")
            yield f"In the planned {length}, {name} has {percent(planned.power)} power, short of {power}."
        yield from sizing.guard_warnings(metric, [planned, self.at(weeks) if weeks else None])


def _history_notes(logs: PastLogs, growth: Growth, end: int) -> Iterator[str]:
    plan, measured, adjusted = logs.plan, growth.measured_weeks, growth.adjusted_weeks
    yield (
        f"Each unit enters at its first event in {listed(logs.enrolling)}. If fewer units will see the change, "
        "the test takes longer."
    )
    if plan.start and end > instant(plan.start, logs.spec.project.timezone):
        yield "These weeks run past `start`, so they hold whatever effect the experiment had."
    if isinstance(plan.design, Pairs):
        yield _WITHIN_PAIRS if logs.clusters else _UNMATCHED
    pre_period = f"{days(plan.pre_period / timedelta(days=1))}-day pre-period"
    if plan.pre_period and not adjusted:
        yield (
            f"Adjustment was not counted: the history is too short for a week and its {pre_period}. "
            "It should make the real test shorter."
        )
    elif 0 < adjusted < measured:
        yield (
            f"Replays over {counted(adjusted, 'week')} leave no room for the {pre_period}, so adjustment is taken "
            "to remove the same share of the variance there."
        )


def _spec_notes(plan: Experiment, metrics: Sequence[MetricPlan], rules: Rules) -> Iterator[str]:
    for role, what in [("oec", "`mde` or --mde"), ("guardrail", "a tolerance above zero")]:
        if names := [each.name for each in metrics if each.role == role and not each.target]:
            yield f"Give {what} to learn how long {listed(names)} must run."
    if mixed(plan):
        yield f"These units are those of the whole clusters of {clustered_by(plan)}, which the results rest on."
    if plan.min_units:
        yield f"Whatever the power, there is no win before {plan.min_units:,} units (`min_units`)."
    if plan.duration and plan.duration % timedelta(weeks=1):
        yield "`duration` is taken in whole weeks, rounded down to at least one. Whole weeks balance the weekdays."
    if plan.covariates:
        yield f"Adjustment for {listed(plan.covariates)} was not counted, since it needs the exposures."
    if plan.phases:
        yield "The split is taken to be that of the last phase throughout."
    if plan.open_ended:
        yield "This assumes a `duration`. An open-ended test needs about 1.6 times these units, or more."
    elif rules.sequential and not plan.duration:
        yield "Set `duration` in the spec before the start, so that daily looks are safe."
