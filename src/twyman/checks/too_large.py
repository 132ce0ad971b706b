"""Twyman's law: a figure that looks remarkable is usually wrong. Only a move that is significant already is doubted."""

import math
from dataclasses import dataclass

from twyman.checks.dull_causes import Search
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import figure, needs_results, strongest_first
from twyman.scorecard import DECISION_ROLES, Chart, Estimate, Finding, Line, MetricInfo, Result
from twyman.stats.surprise import chance_of_larger
from twyman.wording import listed, percent, setting

NAME = "twyman"
RARE = 0.01  # of experiments like the past ones
WORTH_A_SEARCH = 0.1  # with no bound, a relative move of this size is searched for a dull cause
MOST_SEARCHES = 20  # among metrics that decide nothing


@dataclass(frozen=True)
class _Doubt:
    told: str
    bound: float | None = None


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    watched = [each for each in effects.metrics if _is_watched(evidence, each)]
    if not watched:
        need = "It needs an OEC or a guardrail, or a metric with `plausible` or a history."
        return Finding(NAME, "skipped", f"There is no move to doubt. {need}")
    diagnostics = sum(each.role not in DECISION_ROLES for each in watched)
    raised: list[Finding] = []
    searched = []
    for metric in watched:
        is_decisive = metric.role in DECISION_ROLES
        for row in (effects.total(metric.name, variant) for variant in effects.treatments):
            if row.estimate is None or not row.estimate.significant:
                continue
            doubt = _doubt(evidence, metric, row.estimate, RARE if is_decisive else RARE / diagnostics)
            if not doubt and not (is_decisive and _largest_move(row, row.estimate) >= WORTH_A_SEARCH):
                continue
            found = _finding(evidence, effects, row, doubt, search=is_decisive or len(raised) < MOST_SEARCHES)
            raised += [found] if found else []
            searched.append(metric.name)
    if raised:
        return strongest_first(raised)
    return Finding(NAME, "pass", _passed(evidence, watched, searched))


def _bound(evidence: Evidence, metric: MetricInfo) -> float | None:
    declared = evidence.declared.get(metric.name)
    general = evidence.questions.plausible if metric.role in DECISION_ROLES else None
    return (declared.plausible if declared else None) or general


def _is_watched(evidence: Evidence, metric: MetricInfo) -> bool:
    return metric.role in DECISION_ROLES or metric.name in evidence.priors or _bound(evidence, metric) is not None


def _relative(difference: float, control: float) -> float:
    return difference / abs(control) if control else math.copysign(math.inf, difference)


def _largest_move(row: Result, estimate: Estimate) -> float:
    """The cap, or an early look, may show only a part of what a fault did."""
    raw = _relative(row.raw.difference or 0, row.raw.control or 0)
    return max(abs(_relative(estimate.difference, estimate.control)), abs(raw))


def _doubt(evidence: Evidence, metric: MetricInfo, estimate: Estimate, level: float) -> _Doubt | None:
    if bound := _bound(evidence, metric):
        beyond = abs(_relative(estimate.difference, estimate.control)) > bound
        return _Doubt(f"That is beyond the {setting(bound)} that is declared plausible.", bound) if beyond else None
    prior = evidence.priors.get(metric.name)
    if prior is None or estimate.lift is None or estimate.lift_se is None:
        return None
    if chance_of_larger(estimate.lift, estimate.lift_se, prior) > level:
        return None
    return _Doubt(f"Going by {prior.experiments} past experiments, under {setting(RARE)} of tests move it so far.")


def _finding(
    evidence: Evidence, effects: Effects, row: Result, doubt: _Doubt | None, *, search: bool
) -> Finding | None:
    metric, estimate = effects.metric(row.metric), row.estimate
    assert estimate is not None
    cause = Search(evidence, effects, metric, row).cause() if search else None
    if not (doubt or cause):
        return None
    size = "" if estimate.lift is None else f" {percent(abs(estimate.lift))}"
    ends = " to ".join(figure(metric, each) for each in (estimate.control, estimate.treatment))
    said = [f"In {row.variant}, {metric.name} {'rose' if estimate.difference > 0 else 'fell'}{size} (from {ends})."]
    said += [doubt.told] if doubt else []
    said += [cause.told if cause else "A move so large is more often a fault in the data than a discovery."]
    chart = cause.chart if cause else None
    if chart is None and estimate.lift is not None:
        bound = math.copysign(doubt.bound, estimate.lift) if doubt and doubt.bound else 0.0
        line = Line(row.variant, (estimate.lift,), (estimate.lift_interval,))
        title = f"The lift in {metric.name}" + (", against what is plausible" if bound else "")
        chart = Chart(title, "intervals", "lift", (metric.name,), (line,), bound)
    first = cause.remedy if cause else f"Trace a few units' {metric.name} in each arm, from what they did to the log."
    remedy = f"{first} Believe the move only if it comes back in a fresh run."
    return Finding(
        NAME, "warn", " ".join(said), remedy, metric.name, estimate.p_value, variant=row.variant, chart=chart
    )


def _passed(evidence: Evidence, watched: list[MetricInfo], searched: list[str]) -> str:
    bounded = [each.name for each in watched if _bound(evidence, each) or each.name in evidence.priors]
    said = [f"No move in {listed(bounded)} is too large to believe."] if bounded else []
    if searched:
        names = listed(dict.fromkeys(searched))
        said.append(f"The large move in {names} shows no sign of double logging, a change of unit or missing events.")
    if not bounded:
        said += [] if searched else ["No decision metric made a large move."]
        said.append("Declare `plausible`, or give a history, to say what is too large.")
    return " ".join(said)
