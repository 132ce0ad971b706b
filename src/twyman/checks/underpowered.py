"""A test that could not have shown the effect of interest. It is judged from the error, never from the effect seen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import is_shown, needs_results, strongest_first
from twyman.scorecard import Chart, Finding, Line, MetricInfo, Result
from twyman.stats import power
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, MOST_SKEWNESS, Obstacle
from twyman.wording import counted, listed, number, percent, setting

NAME = "underpowered"
HUGE = 0.5  # with no `mde`, a test that would miss a relative change of this size is still too small
SLACK = 1.2  # a test that needs fewer times its units than this has a power of over 70%, and was sized fairly
LONGEST_WEEKS = 104

_NOT_FOR_WANT_OF_UNITS = (Obstacle.UNDEFINED, Obstacle.NO_VARIANCE)


@dataclass(frozen=True)
class _Target:
    metric: MetricInfo
    size: float | None  # the relative change that it should be able to show
    purpose: str  # of that size, in words


@dataclass(frozen=True)
class _Reach:
    """What one treatment's test of a target can show, by the planned end if that is still to come."""

    target: _Target
    row: Result
    detectable: float | None  # absolute; None where there is no estimate
    base: float | None  # the control's size; None where it is not clearly away from zero and no size is asked for
    shortfall: float | None  # how many times the data so far it takes; None if that is unknown
    growth: float  # how many times the data so far there will be

    @property
    def is_short(self) -> bool:
        if self.detectable is None:
            return self.shortfall > self.growth if self.shortfall else self.growth == 1
        return self.shortfall is not None and self.shortfall > SLACK * self.growth

    @property
    def smallest(self) -> str:
        size = self.detectable or 0
        return percent(size / self.base) if self.base else number(size)


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    if not (targets := list(_targets(evidence, effects))):
        return Finding(NAME, "skipped", "No metric decides anything. It needs an OEC or a guardrail.")
    reaches = list(_reaches(evidence, effects, targets))
    short = [each for each in reaches if each.is_short]
    settled = [each for each in short if _is_settled(evidence, each)]
    # More days can always be added to an open-ended test, so it is not too small until it is stopped.
    if not _is_open(evidence) and (raised := [_finding(evidence, each) for each in short if each not in settled]):
        return strongest_first(raised)
    if not (measured := [each for each in reaches if each.detectable is not None]):
        return Finding(NAME, "skipped", "There is no error to judge by. It needs a decision metric with an estimate.")
    widest = {each.row.metric: each for each in sorted(measured, key=lambda each: each.detectable or 0)}
    sizes = listed(f"{widest[name].smallest} in {name}" for name in dict.fromkeys(e.row.metric for e in measured))
    said = [f"{_opening(evidence)} detect a change of {sizes}, with {setting(power.DEFAULT_POWER)} power."]
    if moved := dict.fromkeys(each.row.metric for each in settled if _is_clear(evidence, each.row)):
        said.append(f"The change in {listed(moved)} is clear, but a test this small tends to overstate what it finds.")
    elif evidence.questions.oec and evidence.questions.mde is None:
        said.append("Give `mde` (--mde) to say what is worth finding.")
    return Finding(NAME, "pass", " ".join(said))


def _targets(evidence: Evidence, effects: Effects) -> Iterator[_Target]:
    mde = evidence.questions.mde
    for metric in effects.decisive:
        if metric.tolerance and not (metric.role == "oec" and mde and mde < metric.tolerance):
            yield _Target(metric, metric.tolerance, "harm that is tolerated")
        else:
            yield _Target(metric, mde if metric.role == "oec" else None, "that is worth finding")
    for funnel in effects.metrics if mde else ():
        # The last step's rate is the funnel's own figure.
        for step in funnel.steps[:-1] if funnel.role == "oec" else funnel.steps:
            if step.reached in effects.places and effects.metric(step.reached) not in effects.decisive:
                yield _Target(effects.metric(step.reached), mde, "that is worth finding")


def _reaches(evidence: Evidence, effects: Effects, targets: list[_Target]) -> Iterator[_Reach]:
    questions, comparison = evidence.questions, effects.comparison
    obstacles, adjusted, tail = comparison.obstacle(), comparison.adjusted, questions.alpha / questions.sides
    for target in targets:
        for column, variant in enumerate(effects.treatments):
            at, row = (effects.places[target.metric.name], column, 0), effects.total(target.metric.name, variant)
            growth = _growth(evidence, row)
            if obstacles[at] == Obstacle.NONE:
                now = power.detectable_at(float(adjusted.se[at]), tail, sequential=questions.is_sequential)
                base = abs(float(adjusted.control[at]))
                if not target.size and base <= 2 * math.sqrt(adjusted.control_variance[at]):
                    base = 0
                shortfall = (now / ((target.size or HUGE) * base)) ** 2 if base else None
                yield _Reach(target, row, now / math.sqrt(growth), base or None, shortfall, growth)
            elif obstacles[at] not in _NOT_FOR_WANT_OF_UNITS and not (row.units.pending and not _counted(row)):
                active, skewness = float(comparison.active[at]), float(comparison.skewness[at])
                lacks = max(FEWEST_ACTIVE_UNITS / active, (skewness / MOST_SKEWNESS) ** 2) if active > 0 else 0
                yield _Reach(target, row, None, None, lacks if lacks > 1 else None, growth)


def _counted(row: Result) -> int:
    return row.units.control + row.units.treatment


def _ripe_share(row: Result) -> float:
    """The share of the days so far whose units count. The others' windows are still open."""
    return _counted(row) / (_counted(row) + row.units.pending) if _counted(row) else 1


def _growth(evidence: Evidence, row: Result) -> float:
    progress = evidence.progress
    if progress is None or progress.is_over or not progress.planned_days or not progress.day:
        return 1
    return 1 + max(progress.planned_days / progress.day - 1, 0) / _ripe_share(row)


def _is_open(evidence: Evidence) -> bool:
    return evidence.progress is not None and evidence.progress.planned_days is None and not evidence.progress.is_over


def _opening(evidence: Evidence) -> str:
    if _is_open(evidence):
        return "So far, the test can"
    return "By its planned end, the test should" if evidence.is_unfinished else "The test could"


def _is_clear(evidence: Evidence, row: Result) -> bool:
    if row.estimate is None or not row.estimate.significant:
        return False
    wins = [win for each in evidence.outcomes or () if each.variant == row.variant for win in each.wins]
    return all(win.is_clear for win in wins if win.metric == row.metric)


def _is_settled(evidence: Evidence, reach: _Reach) -> bool:
    """The result answers the question after all. Keeping quiet would give a hidden result away."""
    metric, estimate = reach.target.metric, reach.row.estimate
    if estimate is None or not is_shown(evidence, reach.row.variant):
        return False
    if metric.role == "guardrail" and metric.tolerance and estimate.lift_interval:
        low, high = estimate.lift_interval
        if (-low if metric.goal == "increase" else high) < metric.tolerance:
            return True
    return _is_clear(evidence, reach.row)


def _finding(evidence: Evidence, reach: _Reach) -> Finding:
    target, row, chart = reach.target, reach.row, None
    name = row.metric if len(evidence.census.arms) == 2 else f"{row.metric} for {row.variant}"
    if reach.detectable is None:
        message = f"There is too little data for any estimate of {name}, so no change of any size could be shown."
        aim = "A first estimate"
    else:
        wanted = f"more than the {setting(target.size)} {target.purpose}" if target.size else "a huge change"
        risk = (
            "So it may be unable to clear this guardrail even if there is no harm."
            if target.size and target.size == target.metric.tolerance
            else "Finding nothing would not mean that there is no effect, and a win would overstate it."
        )
        message = (
            f"{_opening(evidence)} detect a change in {name} only if it is {reach.smallest} or more (with "
            f"{setting(power.DEFAULT_POWER)} power). That is {wanted}. {risk}"
        )
        aim = f"Showing {setting(target.size or HUGE)}"
        if reach.base and target.size:
            line = Line(row.metric, (target.size, reach.detectable / reach.base))
            chart = Chart(
                f"The smallest change in {row.metric}", "bars", "share", ("of interest", "detectable"), (line,)
            )
    cost = (
        f"{aim} takes {_cost(evidence, reach.shortfall, row)}. Plan for that" if reach.shortfall else "Get more units"
    )
    remedy = f"{cost} with `twyman plan`, or choose a metric that more units have or that varies less."
    return Finding(NAME, "warn", message, remedy, row.metric, variant=row.variant, chart=chart)


def _cost(evidence: Evidence, shortfall: float, row: Result) -> str:
    census, times = evidence.census, 1 + (shortfall - 1) * _ripe_share(row)
    units = float(f"{int(census.counts.sum()) * times:.3g}")
    cost = f"about {units:,.0f} {census.noun}s, {times:,.{1 if times < 10 else 0}f} times as many as there are"
    if not (days := _days(evidence)):
        return cost
    weeks = math.ceil(days * times / 7)
    span = counted(weeks, "week") if weeks <= LONGEST_WEEKS else f"over {LONGEST_WEEKS} weeks"
    return f"{cost}, or {span} in all at the rate so far"


def _days(evidence: Evidence) -> float | None:
    if evidence.progress:
        return evidence.progress.day
    if evidence.period is None:
        return None
    # With no `end` the cut-off is the present, which may be long after the last unit came.
    elapsed, entering = (
        (evidence.period.cutoff - evidence.period.start) / timedelta(days=1),
        len(evidence.census.entrants),
    )
    return min(elapsed, entering) if entering > 1 else elapsed
