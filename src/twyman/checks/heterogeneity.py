"""Segments that respond differently, above all one that is hurt inside an overall win."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from twyman.checks import mixes, pairs, responses
from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.responses import Responses
from twyman.scorecard import Finding, MetricInfo, Segment
from twyman.wording import listed, p_clause

NAME = "heterogeneity"
_BUDGET = WARNINGS[NAME]
UNEVEN_LEVEL, HARM_LEVEL, PAIR_LEVEL = 0.6 * _BUDGET, 0.1 * _BUDGET, 0.2 * _BUDGET
# Where a metric wins, chance has to overcome the gain to show harm, and spends about a tenth of this.
HARM_IN_A_WIN_LEVEL = _BUDGET
LARGEST_UNSEEN_HARM = 0.5  # a group that could not show even this is not assessed
SMALL = "(small groups)"


@dataclass(frozen=True)
class _Breakdown:
    """One metric and treatment, by one dimension."""

    dimension: str
    groups: Responses
    p_value: float  # that the groups respond alike, allowing for the number of tests
    hurt: Sequence[int]  # the worst first
    harm_p: float
    unassessed: Sequence[str]

    @property
    def is_uneven(self) -> bool:
        return self.p_value <= UNEVEN_LEVEL

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.hurt, self.harm_p if self.hurt else self.p_value


def check(evidence: Evidence) -> Finding | list[Finding]:
    effects, dimensions = evidence.effects, mixes.dimensions(evidence.census)
    if not dimensions:
        return Finding(NAME, "skipped", "There are no groups to compare. It needs `segments` that have several values.")
    if effects is None:
        return Finding(NAME, "skipped", "There are no effects to compare. It needs metrics, and no block.")
    if evidence.is_running:
        return Finding(NAME, "skipped", "Segments are compared once, at the verdict.")
    for shift in mixes.shifts(evidence):
        del dimensions[shift.dimension]
    if not dimensions:
        return Finding(NAME, "skipped", "Every segment is withheld. It needs one that the treatment cannot change.")

    metrics = effects.key_metrics
    stories = [_breakdowns(effects, metric, arm, dimensions) for metric in metrics for arm in effects.treatments]
    raised = [sorted((each for each in own if each.hurt or each.is_uneven), key=lambda b: b.rank) for own in stories]
    ranked = sorted(
        ((found, own) for found, own in zip(raised, stories, strict=True) if found), key=lambda s: s[0][0].rank
    )
    findings = [_finding(effects, found, own) for found, own in ranked]
    searched = ""
    if evidence.questions.segment_pairs and evidence.is_clustered:
        searched = " Pairs of segments were not searched, which needs units that were randomised one by one."
    elif evidence.questions.segment_pairs:
        paired, searched = pairs.search(evidence, list(dimensions), PAIR_LEVEL)
        findings = sorted([*findings, *paired], key=lambda each: not each.harmed)
    if findings:
        return findings

    tested = [each for own in stories for each in own if each.groups.p_value is not None]
    if not tested:
        message = f"No segment has two groups that can be tested. It needs more units in each of {listed(dimensions)}."
        return Finding(NAME, "skipped", message)
    names, by = (
        listed(dict.fromkeys(own)) for own in zip(*((b.groups.metric.name, b.dimension) for b in tested), strict=True)
    )
    first = [each for own in stories[: len(effects.treatments)] for each in own]
    message = f"There is no sign that the effect on {names} differs by {by}.{searched}{_unassessed(first)}"
    return Finding(NAME, "pass", message, p_value=min(each.p_value for each in tested))


def _breakdowns(
    effects: Effects, metric: MetricInfo, variant: str, dimensions: dict[str, list[int]]
) -> list[_Breakdown]:
    family = len(effects.key_metrics) * len(effects.treatments)
    values = family * sum(map(len, dimensions.values()))
    moved = _direction(effects, metric, variant)
    critical = -float(ndtri((HARM_IN_A_WIN_LEVEL if moved > 0 else HARM_LEVEL) / values))
    is_a_win = _is_a_win(effects, variant)
    found = []
    for name, places in dimensions.items():
        groups, small = _groups(effects, metric, variant, places)
        p = 1.0 if groups.p_value is None else min(groups.p_value * family * len(dimensions), 1.0)
        means = groups.comparison.adjusted
        is_hurt = (groups.gains <= -critical) & (
            np.abs(means.difference) > (metric.tolerance or 0) * np.abs(means.control)
        )
        # A harm to everyone is not one segment's story.
        is_hurt &= p <= UNEVEN_LEVEL or (is_a_win and moved >= 0)
        hurt = [place for place in np.argsort(groups.gains).tolist() if is_hurt[place]]
        is_blind = (critical * means.lift_se > LARGEST_UNSEEN_HARM) & (np.abs(groups.gains) < critical)
        blind = [label for label, flag in zip(groups.labels, is_blind, strict=True) if flag and label != SMALL]
        harm_p = min(float(ndtr(groups.gains.min(initial=0))) * values, 1.0)
        found.append(_Breakdown(name, groups, p, hurt, harm_p, [*blind, *small]))
    return found


def _direction(effects: Effects, metric: MetricInfo, variant: str) -> int:
    """1 if the total is significantly better, -1 if worse, else 0."""
    estimate = effects.total(metric.name, variant).estimate
    if estimate is None or not estimate.significant:
        return 0
    return metric.sign if estimate.difference > 0 else -metric.sign


def _is_a_win(effects: Effects, variant: str) -> bool:
    metrics = effects.key_metrics
    return any(_direction(effects, each, variant) > 0 for each in [m for m in metrics if m.role == "oec"] or metrics)


def _groups(effects: Effects, metric: MetricInfo, variant: str, places: list[int]) -> tuple[Responses, list[str]]:
    """A dimension's values, with those that fail the guards merged; and the names of those."""
    row, column = effects.places[metric.name], effects.treatments.index(variant)
    slices = np.array(places) + 1  # the total is first
    alone = responses.picked(effects.comparison, row, column, slices.tolist())
    passes = alone.obstacle() == 0
    small = slices[~passes & (np.add(*alone.units) > 0)]

    def named(chosen: Sequence[int]) -> list[str]:
        return [segment.value for place in chosen if (segment := effects.slices[place])]

    kept = slices[passes].tolist()
    labels, comparison = named(kept), responses.picked(effects.comparison, row, column, kept)
    # A cluster can be in several groups, and merging those would count it twice.
    if len(small) > 1 and metric.name in effects.moments and not effects.moments[metric.name].clustered:
        together = responses.merged(effects.moments[metric.name], small[None])
        labels, comparison = [*labels, SMALL], responses.joined(comparison, responses.picked(together, 0, column, [0]))
    return Responses(metric, variant, tuple(labels), comparison), named(small.tolist())


def _finding(effects: Effects, raised: Sequence[_Breakdown], breakdowns: Sequence[_Breakdown]) -> Finding:
    worst = raised[0]
    groups, name = worst.groups, worst.dimension
    metric, variant = groups.metric.name, groups.variant
    harmed = [Segment(each.dimension, each.groups.labels[place]) for each in raised for place in each.hurt]
    if worst.hurt:
        is_hidden = _direction(effects, groups.metric, variant) >= 0
        marked, p = worst.hurt, worst.harm_p
        opening = f"{variant} wins overall, but it hurts" if _is_a_win(effects, variant) else f"{variant} hurts"
        message = (
            f"{opening} {metric} where {name} = {groups.labels[marked[0]]}: {groups.effect(marked[0])}, {p_clause(p)}."
        )
        if harmed[1:]:
            message += f" It also hurts {listed((f'{each.name} = {each.value}' for each in harmed[1:]), most=5)}."
        message += " The total hides this harm." if is_hidden else f" The harm differs by {name}."
        p = p if is_hidden else worst.p_value
        remedy = "Try the treatment as that group sees it, and look for a bug. Fix it, or launch without that group."
    else:
        marked, p = groups.extremes(), worst.p_value
        sides = (f"{groups.effect(place)} where {name} = {groups.labels[place]}" for place in marked)
        message = f"The effect of {variant} on {metric} differs by {name} ({p_clause(p)}): {', but '.join(sides)}."
        message += " The total is an average, which does not hold for each group or for another mix of them."
        remedy = "Find out why they differ. Before you target one group, confirm it in a new experiment."
    if others := [each.dimension for each in raised[1:] if not each.hurt]:
        message += f" The effect also differs by {listed(others)}."
    message += _unassessed(breakdowns)
    return Finding(
        NAME,
        "warn",
        message,
        remedy,
        metric,
        p,
        variant=variant,
        harmed=tuple(harmed),
        chart=groups.chart(name, marked),
    )


def _unassessed(breakdowns: Sequence[_Breakdown]) -> str:
    labels = dict.fromkeys(f"{each.dimension} = {value}" for each in breakdowns for value in each.unassessed)
    metric = breakdowns[0].groups.metric.name
    return f" Not assessed, being too small to show harm to {metric}: {listed(labels, most=5)}." if labels else ""
