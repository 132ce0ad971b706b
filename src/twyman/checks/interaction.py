"""Concurrent experiments whose assignment depends on this one's, or whose effects do not add up with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from twyman.checks import responses
from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.responses import Responses
from twyman.query.fates import Fate
from twyman.scorecard import Chart, Finding, Line
from twyman.stats.moments import Array, divide
from twyman.stats.shares import share_z
from twyman.wording import counted, listed, p_clause, percent

NAME = "interaction"
# Shared assignment is glaring when it happens, and needs little of the budget.
DEPENDENCE_LEVEL, EFFECT_LEVEL = 0.2 * WARNINGS[NAME], 0.8 * WARNINGS[NAME]


@dataclass(frozen=True)
class Overlap:
    """The units that saw exactly one variant of another experiment. The last axis of each array is that variant."""

    experiment: str
    variants: tuple[str, ...]
    counts: Array  # by [phase, arm, variant]
    moments: Mapping[str, UnitMoments]


@dataclass(frozen=True)
class Overlaps(Request[Sequence[Overlap]]):
    """The experiments that ran alongside this one and share units with it in several of their variants."""

    metrics: tuple[str, ...]


def check(evidence: Evidence) -> Finding | list[Finding]:
    effects = evidence.effects
    if not evidence.ledgers or not evidence.ledgers[0].count(Fate.OTHER_EXPERIMENT):
        return Finding(NAME, "skipped", "No other experiment is known. It needs an exposure log that holds several.")
    if effects is None:
        return Finding(NAME, "skipped", "There are no effects to compare. It needs metrics, and no block.")
    if evidence.is_running:
        return Finding(NAME, "skipped", "Experiments are compared once, at the verdict.")
    metrics = tuple(each.name for each in effects.key_metrics if each.name in effects.moments)
    if not (overlaps := evidence.ask(Overlaps(metrics))):
        return Finding(NAME, "pass", "No concurrent experiment splits this one's units between its variants.", count=0)

    tested = [(each, groups) for each in overlaps for groups in _responses(effects, each) if groups.p_value is not None]
    judged = [(min(float(groups.p_value or 0) * len(tested), 1), other, groups) for other, groups in tested]
    judged.sort(key=lambda each: each[0])
    # Two experiments on the same clusters overlap unevenly by chance, when their units are counted.
    found = sorted(
        () if evidence.is_clustered else _dependent(evidence, overlaps), key=lambda each: each[1].p_value or 0
    )
    found += [(other.experiment, _uneven(other, groups, p)) for p, other, groups in judged if p <= EFFECT_LEVEL]
    if found:
        return [finding for _, finding in found]
    names = listed((each.experiment for each in overlaps), most=5)
    effect = "the effects did not depend on them, though only a strong interaction would show"
    assignment = "was not compared, since it is by cluster" if evidence.is_clustered else "looks independent"
    return Finding(
        NAME,
        "pass",
        f"This shares units with {counted(len(overlaps), 'other experiment')} ({names}). Assignment "
        f"{assignment}, and {effect if judged else 'their effects together could not be tested'}.",
        p_value=judged[0][0] if judged else None,
        count=len(overlaps),
    )


def _responses(effects: Effects, other: Overlap) -> Iterator[Responses]:
    for name, moments in other.moments.items():
        comparison = moments.compared()
        for arm, variant in enumerate(effects.treatments):
            own = responses.picked(comparison, 0, arm, range(len(other.variants)))
            yield Responses(effects.metric(name), variant, other.variants, own)


def _dependent(evidence: Evidence, overlaps: Sequence[Overlap]) -> Iterator[tuple[str, Finding]]:
    arms = evidence.census.arms
    tests = (len(arms) - 1) * sum(len(each.variants) if len(each.variants) > 2 else 1 for each in overlaps)
    for other in overlaps:
        scores = np.abs(np.nan_to_num(share_z(other.counts, other.counts.sum(-1, keepdims=True))))
        for arm, z in enumerate(scores, 1):
            if (p := float(2 * ndtr(-z.max()) * tests)) <= DEPENDENCE_LEVEL:
                yield other.experiment, _entangled(arms, other, arm, int(np.flatnonzero(np.isclose(z, z.max()))[-1]), p)


def _entangled(arms: Sequence[str], other: Overlap, arm: int, place: int, p: float) -> Finding:
    counts = other.counts.sum(0)
    shares, name = divide(counts, counts.sum(1, keepdims=True)), other.experiment
    return Finding(
        NAME,
        "warn",
        f"Assignment is not independent of the experiment {name} ({p_clause(p)}). Among the units in both, "
        f"{percent(shares[arm, place])} of {arms[arm]} are in its variant {other.variants[place]}, against "
        f"{percent(shares[0, place])} of {arms[0]}. Its effect is mixed into this result.",
        "Give each experiment its own salt, or keep them apart in one layer, and run this one again.",
        p_value=p,
        count=int(counts.sum()),
        variant=arms[arm],
        chart=Chart(
            f"Share of units in each variant of {name}",
            "bars",
            "share",
            other.variants,
            tuple(Line(arms[each], tuple(shares[each].tolist())) for each in (0, arm)),
            marked=(other.variants[place],),
        ),
    )


def _uneven(other: Overlap, groups: Responses, p: float) -> Finding:
    marked = groups.extremes()
    sides = (f"{groups.effect(place)} among units in its variant {groups.labels[place]}" for place in marked)
    return Finding(
        NAME,
        "warn",
        f"The effect of {groups.variant} on {groups.metric.name} depends on the experiment {other.experiment} "
        f"({p_clause(p)}): {', but '.join(sides)}. The two changes do not add up, and the total averages over both.",
        f"Decide the two together. Judge this one among the units in the variant of {other.experiment} that will "
        "stay, and look for a clash where both changes meet.",
        groups.metric.name,
        p,
        variant=groups.variant,
        chart=groups.chart(f"variant of {other.experiment}", marked),
    )
