"""Which of a full scorecard's moves are surprising enough to tell, however many it holds and however often it is read.

Each result has an always-valid p-value and its own share of one budget, so the false alarms add up to no more than
that under any dependence. Segments and metrics may join during an experiment's life. The results that are first seen
together divide an instalment among them for good: a half of the budget, then a sixth, a twelfth, and so on.
"""

import json
from dataclasses import dataclass

from scipy.special import ndtri

from twyman.scorecard import DECISION_ROLES, Estimate, MetricInfo, Result, Scorecard
from twyman.stats.anytime import harm_p
from twyman.wording import listed, number, percent, rate

BUDGET = 0.02

_SEQUENCES = 2  # the look at the planned end has p-values of another kind, so each kind gets half of a result's share
_APART = 3  # standard errors from the total, past which a segment is news of its own


@dataclass(frozen=True)
class Memory:
    """Of one run."""

    instalments: tuple[tuple[str, ...], ...] = ()
    told: tuple[str, ...] = ()


def surprises(card: Scorecard, memory: Memory) -> tuple[list[Result], Memory]:
    """The moves that have not been told, the surest first."""
    shown = [each for each in card.results if each.estimate and each.variant not in card.blinded and not card.blocked]
    # The totals of decision metrics have their own budgets, and their own alerts.
    tests = {_name(each): each for each in shown if each.segment or each.role not in DECISION_ROLES}
    known = {name for names in memory.instalments for name in names}
    joined = tuple(name for name in tests if name not in known)
    instalments = (*memory.instalments, joined) if joined else memory.instalments
    levels = {
        name: BUDGET / (_SEQUENCES * k * (k + 1) * len(names))
        for k, names in enumerate(instalments, 1)
        for name in names
    }
    moved = {name: p for name, each in tests.items() if (p := any_moment_p(each, card, levels[name])) <= levels[name]}
    totals = {
        (each.metric, each.variant): _estimate(each)
        for each in shown
        if not each.segment and (_name(each) in moved or (each.role in DECISION_ROLES and _estimate(each).significant))
    }
    candidates = [tests[name] for name in sorted(moved, key=moved.__getitem__)]
    told = set(memory.told)
    news = [
        each
        for each in candidates
        if _move(each) not in told and not (each.segment and _echoes(each, totals.get((each.metric, each.variant))))
    ]
    return news, Memory(instalments, (*memory.told, *map(_move, news)))


def any_moment_p(result: Result, card: Scorecard, level: float = 1) -> float:
    """Two-sided, and corrected for skew as the result's own p-value is. One above `level` may be understated."""
    estimate = _estimate(result)
    p = estimate.p_value if card.method.sides == 2 else 2 * min(estimate.p_value, 1 - estimate.p_value)
    if estimate.basis != "fixed" or p > level:
        return p
    return float(harm_p(ndtri(p / 2), result.units.control + result.units.treatment))


def sentence(result: Result, metric: MetricInfo) -> str:
    """`time_to_success is down 4.0% where browser is Safari (1.920 in treatment against 2.000), which is better.`"""
    estimate, figure = _estimate(result), rate if metric.is_rate else number
    is_up = estimate.difference > 0
    size = "" if estimate.lift is None else f" {percent(abs(estimate.lift))}"
    where = f" where {result.segment.name} is {' '.join(result.segment.value.split())}" if result.segment else ""
    ends = f"{figure(estimate.treatment)} in {result.variant} against {figure(estimate.control)}"
    move = f"{result.metric} is {'up' if is_up else 'down'}{size}{where} ({ends})"
    if result.spoiled_by:
        return f"{move}, but the result is spoiled by a warning ({listed(result.spoiled_by)}): do not rely on it."
    if metric.role == "quality":
        return f"{move}, though it should not move."
    return f"{move}, which is {'better' if is_up == (metric.goal == 'increase') else 'worse'}."


def _echoes(segment: Result, total: Estimate | None) -> bool:
    """When a metric moves everywhere, its segments add nothing."""
    own = _estimate(segment)
    if total is None or own.difference * total.difference < 0:
        return False
    if own.lift is None or total.lift is None or own.lift_se is None:
        return abs(own.difference) - abs(total.difference) < _APART * own.se
    return abs(own.lift) - abs(total.lift) < _APART * own.lift_se


def _name(result: Result) -> str:
    segment = [result.segment.name, result.segment.value] if result.segment else []
    return json.dumps([result.metric, result.variant, *segment])


def _move(result: Result) -> str:
    return ("+" if _estimate(result).difference > 0 else "-") + _name(result)


def _estimate(result: Result) -> Estimate:
    assert result.estimate
    return result.estimate
