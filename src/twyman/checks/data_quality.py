"""A data-quality metric, which the treatment should not move, moved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import Move, is_shown, lift_chart, moves, needs_results
from twyman.scorecard import Finding
from twyman.stats.shares import share_z
from twyman.wording import listed, p_clause

NAME = "data_quality"


def check(evidence: Evidence) -> Finding | list[Finding]:
    # An OEC or a guardrail that is listed here too is meant to be free to move.
    named = [each for each in evidence.metrics if each.role == "quality"]
    if not named:
        need = "It needs a metric under `quality` (--quality) that the treatment should not move."
        return Finding(NAME, "skipped", f"No data-quality metric is named. {need}")
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    every = [each if each.is_tested else _by_presence(evidence, effects, each) for each in moves(evidence, named)]
    tested = [each for each in every if each.is_tested]
    if not tested:
        names = listed(each.name for each in named)
        return Finding(NAME, "skipped", f"There is too little data to test {names}. It needs more units with a value.")
    moved = sorted((each for each in tested if each.p_value <= WARNINGS[NAME] / len(tested)), key=lambda m: m.p_value)
    if not moved:
        names = listed(dict.fromkeys(each.metric.name for each in tested))
        return Finding(NAME, "pass", f"No data-quality metric clearly moved: {names}.")
    variants = dict.fromkeys(each.variant for each in moved)
    return [_finding(evidence, [each for each in moved if each.variant == variant]) for variant in variants]


def _by_presence(evidence: Evidence, effects: Effects, move: Move) -> Move:
    """A fault is often rare, or absent from one arm. Whether a unit has any can be tested when its mean cannot."""
    if (moments := effects.moments.get(move.metric.name)) is None:
        return move
    z = share_z(moments.nonzero[0, :, :, :1], moments.raw.count[0, :, :, :1])[effects.treatments.index(move.variant), 0]
    if not np.isfinite(z + move.difference):
        return move
    return replace(move, z=float(z), p_value=float(evidence.p_value(z)), is_tested=True)


def _finding(evidence: Evidence, moved: Sequence[Move]) -> Finding:
    """It sets no `metric`, which is how a finding says that it spoils them all."""
    worst, shown = moved[0], is_shown(evidence, moved[0].variant)
    changes = listed((each.change() if shown else f"{each.metric.name} moved" for each in moved), most=5)
    return Finding(
        NAME,
        "warn",
        f"In {worst.variant}, {changes}, with {p_clause(worst.p_value)}. The treatment should not move a data-quality "
        "metric, so the arms were probably not measured alike, and any other difference may come from that.",
        f"Find what differs in how {worst.variant} is served or logged, fix it, and run again. If the treatment is "
        f"meant to move {worst.metric.name}, list it under `diagnostics` and not `quality`.",
        p_value=worst.p_value,
        variant=worst.variant,
        chart=lift_chart("Data-quality metrics that moved", moved[:10], worst.metric.name) if shown else None,
    )
