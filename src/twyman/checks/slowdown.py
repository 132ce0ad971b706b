"""A treatment that is slower, and may be losing for that reason and not for its idea."""

import re

from twyman.checks import metric_srm
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import CLEAR_Z, Move, levels, lift_chart, moves, needs_results, strongest_first
from twyman.scorecard import Finding, MetricInfo
from twyman.spec.metrics import Mean, Quantile
from twyman.wording import listed, p_clause

NAME = "slowdown"

_SPEED = re.compile(
    r"latenc|\b(ms|msec|millis\w*|lcp|fcp|inp|tti|ttfb|plt|pageload)\b"
    r"|\b(load|loading|render|response|startup|paint) ?(time|duration|speed|s|secs?|seconds|p\d*)\b|\bpage load\b"
)


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    named = evidence.questions.latency
    metrics = [each for each in effects.metrics if (each.name in named if named else _is_latency(evidence, each))]
    if not metrics:
        return Finding(NAME, "skipped", "No metric measures speed. It needs one, named under `latency`.")
    tested = [each for each in moves(evidence, metrics) if each.is_tested]
    if not tested:
        names = listed(each.name for each in metrics)
        return Finding(NAME, "skipped", f"There is too little data to test {names}. It needs more units with a value.")
    level = levels(NAME, tested)
    guess = "" if named else " Nothing is named under `latency`, so this goes by the metric's name and goal."
    # Only a rise counts, so the two-sided p-value is judged at twice the level.
    slower = [each for each in tested if each.z > 0 and each.p_value <= 2 * level[each.is_decisive]]
    if not slower:
        names = listed(dict.fromkeys(each.metric.name for each in tested))
        return Finding(NAME, "pass", f"No treatment is clearly slower on {names}.{guess}")
    oecs = _oecs(evidence, effects, metrics)
    unlike = {(each.metric, each.variant) for each in metric_srm.mismatches(evidence, effects)}
    found = []
    for each in slower:
        doubt = " But see `metric_srm` first: the arms time different things, so it may only seem slower."
        caveats = doubt * ((each.metric.name, each.variant) in unlike) + guess
        found.append(_finding(each, [oec for oec in oecs if oec.variant == each.variant], caveats))
    return strongest_first(found)


def _is_latency(evidence: Evidence, metric: MetricInfo) -> bool:
    declared = evidence.declared.get(metric.name)
    if metric.goal != "decrease" or metric.is_rate or not isinstance(declared, Mean | Quantile | None):
        return False
    clues = [metric.name, declared.value, declared.where or ""] if declared else [metric.name]
    return any(_SPEED.search(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", clue).lower()) for clue in clues)


def _oecs(evidence: Evidence, effects: Effects, speeds: list[MetricInfo]) -> list[Move]:
    others = [each for each in effects.metrics if each.role == "oec" and each not in speeds]
    return [each for each in moves(evidence, others) if each.is_tested]


def _finding(slower: Move, oecs: list[Move], caveats: str) -> Finding:
    behind = [each for each in oecs if each.gain < CLEAR_Z]
    if behind:
        losing = any(each.gain <= -CLEAR_Z for each in behind)
        why = "may be the reason for the loss" if losing else "may be hiding a gain"
        meaning = f"Meanwhile {listed(each.story() for each in behind)}. The slowness {why}, whatever the idea's worth."
    elif oecs:
        meaning = f"Even so, {listed(each.change() for each in oecs)}. A faster build may gain more."
    else:
        meaning = "Slowness alone drives people away, so it may explain other changes."
    return Finding(
        NAME,
        "warn",
        f"{slower.variant} is slower: {slower.change()}, with {p_clause(slower.p_value)}. {meaning}{caveats}",
        "Make the treatment as fast as the control and run it again, or add an arm that is only slowed by as much, "
        "to tell the idea from its speed.",
        slower.metric.name,
        slower.p_value,
        variant=slower.variant,
        chart=lift_chart("Speed beside the OEC", [slower, *oecs], slower.metric.name),
    )
