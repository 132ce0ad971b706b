"""One pretend experiment on past events, through the same stages and estimators as a real one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from twyman.analysis.census import stage_units
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.measured import gather
from twyman.analysis.planning.past_logs import PastLogs
from twyman.analysis.planning.sizing import Noise, skew_factor
from twyman.query import cells, pretend
from twyman.query.events import Clock
from twyman.query.units import SEEN, Enrolment
from twyman.stats.inference import Comparison, Obstacle

# What stands in the way of measuring the noise. The guards are judged later, for the split that is planned.
_REASONS = {
    Obstacle.EMPTY_ARM: "no unit has a value, or its window is longer than the history. Add older events",
    Obstacle.UNDEFINED: "its denominator is zero. Check that metric's filter",
    Obstacle.LONE_UNIT: "too few units have a value. Check its filter, or add older events",
    Obstacle.NO_ACTIVITY: "it is zero for every unit. Check its filter and its value",
    Obstacle.NO_VARIANCE: "it is the same for every unit. Add a source that also logs those who do not convert",
    Obstacle.NO_INTERVAL: "it has too few distinct values for an interval. Choose a quantile nearer the middle",
}


@dataclass(frozen=True)
class Replay:
    units: int
    noise: Mapping[str, Noise | str]  # by metric; the text says why there is none
    is_adjusted: bool


def replay(logs: PastLogs, clock: Clock) -> Replay:
    engine, arms = logs.job.engine, pretend.ARMS
    engine.stage(SEEN, pretend.seen(logs.visits(logs.enrolling), clock.start, clock.cutoff))
    enrolment = Enrolment(arms, cells.arrange([], len(arms), crossed=True), origin=clock.start)
    census = stage_units(engine, enrolment, [[1.0] * len(arms)], clock.start).census
    engine.drop(SEEN)
    metrics = LogMetrics(logs, enrolment, clock)
    found = gather(metrics.at_cutoff(), metrics.decisive).comparison
    enrolled = int(census.counts.sum())
    noise = {name: _noise(found, place, enrolled) for place, name in enumerate(metrics.decisive)}
    return Replay(enrolled, noise, clock.history_start < clock.start)


def _noise(found: Comparison, place: int, enrolled: int) -> Noise | str:
    at = place, 0, 0
    if reason := _REASONS.get(Obstacle(found.obstacle()[at])):
        return reason
    control, treatment = (float(arm[at]) for arm in found.units)
    counted, se = control + treatment, float(found.adjusted.se[at])
    baseline = float(control * found.adjusted.control[at] + treatment * found.adjusted.treatment[at]) / counted
    if not (baseline and se > 0):
        return _REASONS[Obstacle.NO_INTERVAL] if baseline else "its mean is zero, so it has no relative lift"
    # Units that are pending, or have no value, are enrolled and add nothing.
    share, factor = counted / enrolled, skew_factor(control, treatment)
    return Noise(
        baseline,
        variance=(se / baseline) ** 2 / (1 / control + 1 / treatment) / share,
        skewness=float(found.skewness[at]) / factor / math.sqrt(share) if factor else 0.0,
        active=float(found.active[at]) / min(control, treatment) * share,
        variance_reduction=float(found.variance_reduction[at]),
    )
