"""A ratio that moved, or that decides, while its denominator moved too."""

from collections.abc import Sequence
from dataclasses import replace

from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import (
    Move,
    leaves_some_out,
    levels,
    lift_chart,
    moves,
    needs_results,
    outside_funnels,
    strongest_first,
)
from twyman.scorecard import Finding, MetricInfo
from twyman.stats.balance import Sample, gap
from twyman.wording import listed, p_clause

NAME = "ratio_denominator"


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    ratios = [each for each in outside_funnels(effects) if each.parts or _is_by_size(evidence, effects, each)]
    if not ratios:
        return Finding(NAME, "skipped", "No metric is a ratio. It needs one with a numerator and a denominator.")
    own = moves(evidence, ratios)
    level, below = levels(NAME, own), _denominators(evidence, effects, ratios)
    raised, harmless = [], []
    for ratio in own:
        denominator = below[ratio.metric.name, ratio.variant]
        if denominator.p_value > level[ratio.is_decisive]:
            continue
        if ratio.is_decisive or ratio.p_value <= level[False]:
            raised.append((ratio, denominator))
        else:
            harmless.append(ratio.metric.name)
    if raised:
        parts = [effects.metric(name) for name in dict.fromkeys(n for each, _ in raised for n in each.metric.parts[:1])]
        above: dict[tuple[str, ...], Move] = {(each.metric.name, each.variant): each for each in moves(evidence, parts)}
        found = [_finding(ratio, base, above.get((*ratio.metric.parts[:1], ratio.variant))) for ratio, base in raised]
        return strongest_first(found)
    if harmless:
        names = listed(dict.fromkeys(harmless))
        return Finding(NAME, "pass", f"The denominator of {names} moved, but no ratio clearly moved with it.")
    return Finding(NAME, "pass", f"No denominator clearly moved, in {listed(each.name for each in ratios)}.")


def _is_by_size(evidence: Evidence, effects: Effects, metric: MetricInfo) -> bool:
    """Its denominator is known only as a total for each cluster: for a plain mean, the cluster's rows or units."""
    if not (evidence.is_clustered and metric.name in effects.moments):
        return False
    return not evidence.declared or not (metric.parts or leaves_some_out(evidence, metric))


def _denominators(evidence: Evidence, effects: Effects, ratios: Sequence[MetricInfo]) -> dict[tuple[str, ...], Move]:
    """By ratio and treatment."""
    plain = [each for each in ratios if not _is_by_size(evidence, effects, each)]
    found = iter(moves(evidence, [effects.metric(each.parts[1]) for each in plain]))
    totals: dict[tuple[str, ...], Move] = {
        (each.name, arm): next(found) for each in plain for arm in effects.treatments
    }
    for ratio in (each for each in ratios if each not in plain):
        sizes = gap(Sample.of(effects.moments[ratio.name].raw, 1))
        name = f"{ratio.parts[1] if ratio.parts else 'units' if evidence.declared else 'rows'} for each cluster"
        columns = sizes.control, sizes.treatment, sizes.se, sizes.z, evidence.p_value(sizes.z), sizes.se > 0
        for variant, *row in zip(effects.treatments, *(each.tolist() for each in columns), strict=True):
            totals[ratio.name, variant] = Move(replace(ratio, name=name, is_rate=False), variant, *row)
    return totals


def _finding(ratio: Move, denominator: Move, numerator: Move | None) -> Finding:
    name = ratio.metric.name
    above = f", and its numerator {numerator.story()}" if numerator else ""
    instead = numerator.metric.name if numerator else "each cluster's total"
    return Finding(
        NAME,
        "warn",
        f"In {ratio.variant}, {ratio.story()}. But its denominator {denominator.change()}, with "
        f"{p_clause(denominator.p_value)}{above}. The arms' ratios are taken over different things, so {name} does "
        "not say whether anything got better or worse.",
        f"Judge by {instead}, or divide by something that the treatment cannot change, such as units. If "
        f"{denominator.metric.name} should not have moved, check how it is logged.",
        name,
        denominator.p_value,
        variant=ratio.variant,
        chart=lift_chart(
            f"{name} and its parts", filter(None, [ratio, numerator, denominator]), denominator.metric.name
        ),
    )
