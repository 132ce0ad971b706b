"""A step of a funnel that gains while the whole does not, because the gain is lost further down."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.scorecard import Chart, Finding, Line, MetricInfo
from twyman.stats.inference import Comparison
from twyman.stats.onward import compare_onward
from twyman.wording import listed, p_clause, percent, rate


@dataclass(frozen=True)
class _Leak:
    funnel: MetricInfo
    step: int
    treatment: int
    onward: Comparison  # of the share that finishes, among those at this step
    p_value: float  # the larger of the gain's and the loss's, since it takes both


def check(evidence: Evidence) -> Finding | list[Finding]:
    funnels, effects = [each for each in evidence.metrics if each.steps], evidence.effects
    if not funnels:
        return Finding("funnel", "skipped", "This needs event logs and a metric of the kind `funnel`.")
    if evidence.is_clustered:
        return Finding("funnel", "skipped", "This needs units that were randomised one by one, and not in clusters.")
    if effects is None:
        return Finding("funnel", "skipped", "This needs the results, which are withheld.")
    tested = [each for funnel in funnels for each in _tested(evidence, effects, funnel)]
    if not tested:
        return Finding("funnel", "skipped", "This needs more units at the later steps of a funnel.")
    # Only one direction counts, so a two-sided p-value may be twice the budget.
    level = 2 * WARNINGS["funnel"] / len(tested)
    worst: dict[tuple[str, int], _Leak] = {}
    for each in sorted(tested, key=lambda each: (each.p_value, each.step)):
        if each.p_value < level and not _gains_overall(evidence, effects, each):
            worst.setdefault((each.funnel.name, each.treatment), each)
    if not worst:
        names = listed(each.name for each in funnels)
        return Finding("funnel", "pass", f"No step of {names} shows a gain that is lost before the end.")
    return [_finding(effects, each) for each in worst.values()]


def _tested(evidence: Evidence, effects: Effects, funnel: MetricInfo) -> Iterator[_Leak]:
    for step, each in enumerate(funnel.steps[:-1]):
        losses = compare_onward(effects.moments[each.reached].raw, effects.moments[funnel.name].raw)
        gains = effects.moments[each.reached].compared()
        usable = (gains.obstacle() == 0) & (losses.obstacle() == 0)
        z = np.minimum(funnel.sign * gains.z, -funnel.sign * losses.z)
        for treatment in np.flatnonzero(usable[0, :, 0]).tolist():
            yield _Leak(funnel, step, treatment, losses, float(evidence.p_value(max(z[0, treatment, 0], 0))))


def _gains_overall(evidence: Evidence, effects: Effects, leak: _Leak) -> bool:
    z = leak.funnel.sign * effects.moments[leak.funnel.name].compared().z[0, leak.treatment, 0]
    return bool(z > 0 and evidence.p_value(z) < evidence.questions.alpha)


def _finding(effects: Effects, leak: _Leak) -> Finding:
    funnel, variant = leak.funnel, effects.treatments[leak.treatment]
    step, last = funnel.steps[leak.step], funnel.steps[-1]
    before, after = (float(arm[0, leak.treatment, 0]) for arm in (leak.onward.raw.control, leak.onward.raw.treatment))
    more, fewer = ("more", "fewer")[:: funnel.sign]
    message = (
        f"In {variant}, {more} units reach {step.name} ({_change(effects, step.reached, variant)}), with no clear "
        f"gain at {last.name} ({_change(effects, funnel.name, variant)}). Of those at {step.name}, "
        f"{fewer} finish: {rate(after)} against {rate(before)} ({p_clause(leak.p_value)}). So the gain at {step.name} "
        "is lost further down. Rates from one step to the next compare different people, since the treatment changed "
        "who got there."
    )
    remedy = (
        f"Judge the change by the whole funnel, and not by {step.name}. Find out whether it only changes who starts, "
        f"or changes the way to {_narrowest(effects, leak)}, where the loss is clearest."
    )
    chart = _chart(effects, funnel, variant, step.name)
    return Finding("funnel", "warn", message, remedy, funnel.name, leak.p_value, variant=variant, chart=chart)


def _change(effects: Effects, metric: str, variant: str) -> str:
    row = effects.total(metric, variant)
    if row.estimate and row.estimate.lift is not None and row.estimate.lift_interval:
        lift, low, high = (percent(each, signed=True) for each in (row.estimate.lift, *row.estimate.lift_interval))
        return f"{lift}, interval {low} to {high}"
    return f"{rate(row.raw.treatment or 0)} against {rate(row.raw.control or 0)}"


def _narrowest(effects: Effects, leak: _Leak) -> str:
    later = [each for each in leak.funnel.steps[leak.step + 1 :] if each.continued]
    z = [effects.moments[str(each.continued)].compared().z[0, leak.treatment, 0] for each in later]
    return later[int(np.argmin(leak.funnel.sign * np.nan_to_num(z)))].name


def _chart(effects: Effects, funnel: MetricInfo, variant: str, marked: str) -> Chart:
    found = [effects.total(step.reached, variant).estimate for step in funnel.steps]
    lifts = tuple(each.lift if each else None for each in found)
    line = Line(variant, lifts, tuple(each.lift_interval if each else None for each in found))
    labels = tuple(step.name for step in funnel.steps)
    return Chart("Lift in the share of units that reach each step", "intervals", "lift", labels, (line,), 0, (marked,))
