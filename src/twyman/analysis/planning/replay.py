"""One pretend experiment on past events, through the same stages and estimators as a real one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from twyman.analysis.census import stage_units
from twyman.analysis.designs.matched import paired
from twyman.analysis.designs.whole_groups import spare_from_caps
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.measured import gather
from twyman.analysis.planning.clusters import Grouping
from twyman.analysis.planning.past_logs import PastLogs
from twyman.analysis.planning.sizing import Noise, skew_factor
from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.randomised import assigned, mixed
from twyman.checks.roster import members
from twyman.query import cells, pretend
from twyman.query.events import Clock
from twyman.query.units import SEEN, Enrolment
from twyman.spec.designs.groups import Pairs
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
_FEW_CLUSTERS = (
    "too few clusters have a value to measure their spread. Check that the events name them as the design does"
)


@dataclass(frozen=True)
class Replay:
    units: int
    noise: Mapping[str, Noise | str]  # by metric; the text says why there is none
    is_adjusted: bool


def replay(logs: PastLogs, clock: Clock, grouping: Grouping | None = None) -> Replay:
    """`grouping` describes clusters that are not read from the events."""
    engine, arms, clustered = logs.job.engine, pretend.ARMS, bool(logs.clusters)
    visits, span = logs.visits(logs.enrolling, clustered=clustered), (clock.start, clock.cutoff)
    listed = list(assigned(logs.plan))
    pairs = logs.plan.design if clustered and isinstance(logs.plan.design, Pairs) else None
    controls = [first for first, _ in pairs.pairs] if pairs else []
    seen = pretend.seen_in_clusters(visits, *span, listed, controls) if clustered else pretend.seen(visits, *span)
    engine.stage(SEEN, seen)
    enrolment = Enrolment(arms, cells.arrange([], len(arms), crossed=True), origin=clock.start, clustered=clustered)
    census = stage_units(engine, enrolment, [[1.0] * len(arms)], clock.start).census
    engine.drop(SEEN)
    metrics = LogMetrics(logs, enrolment, clock)
    enrolled, is_adjusted = int(members(census).sum()), clock.history_start < clock.start
    if pairs:
        spare_from_caps(logs, census)
        scanned = Scanned(logs, clock, metrics.sources, clock.cutoff)
        lab = Lab(logs.job, metrics.enrolment, logs.compiled, metrics.blocks, scanned)
        within = gather(paired(lab, pairs, metrics.at_cutoff, None), metrics.decisive).comparison
        found_within = {name: _within_pairs(within, place, enrolled) for place, name in enumerate(metrics.decisive)}
        return Replay(enrolled, found_within, is_adjusted)
    by_cluster = gather(metrics.at_cutoff(), metrics.decisive).comparison if clustered else None
    metrics.enrolment = replace(metrics.enrolment, clustered=False)
    found = gather(metrics.at_cutoff(), metrics.decisive).comparison
    noise: dict[str, Noise | str] = {}
    for place, name in enumerate(metrics.decisive):
        own = noise[name] = _noise(found, place, enrolled)
        if isinstance(own, Noise):
            measured = _grouping(logs, found, by_cluster, place) if by_cluster else grouping
            noise[name] = _FEW_CLUSTERS if clustered and measured is None else replace(own, grouping=measured)
    if not clustered and (left_out := len(mixed(logs.plan))):
        enrolled = round(enrolled * len(listed) / (len(listed) + left_out))
    return Replay(enrolled, noise, is_adjusted)


def _within_pairs(found: Comparison, place: int, enrolled: int) -> Noise | str:
    at = place, 0, 0
    if not found.adjusted.freedom[at] > 0:
        return _FEW_CLUSTERS
    own = _noise(found, place, enrolled)
    if isinstance(own, str):
        return own
    variance = float(found.adjusted.se[at] / own.baseline) ** 2 * enrolled / 4
    freedom = float(found.adjusted.freedom[at])
    return Noise(own.baseline, variance, variance_reduction=own.variance_reduction, freedom=freedom)


def _grouping(logs: PastLogs, by_unit: Comparison, by_cluster: Comparison, place: int) -> Grouping | None:
    """With the correlation that explains the two errors, so that it is what remains after caps and adjustment."""
    effect = float(by_cluster.adjusted.se[place, 0, 0] / by_unit.adjusted.se[place, 0, 0]) ** 2
    if not effect > 0:
        return None
    found = logs.job.engine.fetch(pretend.cluster_sizes())
    count, size, spread = (float(found[name][0]) for name in ("clusters", "mean_size", "spread"))
    others = size + spread / size - 1  # in the average unit's cluster
    return Grouping(max(effect - 1, 0) / others if others > 0 else 0, math.sqrt(spread) / size, count=round(count))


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
