"""A mean, quantile or ratio that the arms take over different sets of units or events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.moves import Move, leaves_some_out, levels, moves, needs_results, outside_funnels, strongest_first
from twyman.query.fates import Fate
from twyman.scorecard import Chart, Finding, Line, MetricInfo
from twyman.stats.balance import Sample, gap
from twyman.stats.moments import Array, divide
from twyman.stats.shares import share_z
from twyman.wording import listed, number, p_clause, percent, rate

NAME = "metric_srm"


@dataclass(frozen=True)
class Coverage(Request[Mapping[str, UnitMoments]]):
    """For each of these metrics, how many values each eligible unit has. For a ratio, its denominator."""

    metrics: tuple[str, ...]


@dataclass(frozen=True)
class _Base:
    """What a metric is taken over, in the control and in one treatment."""

    noun: Literal["units", "events", "rows"]
    control: float
    treatment: float
    p_value: float

    def told(self, control: str, variant: str) -> str:
        if self.noun != "events":
            return (
                f"{rate(self.treatment)} of {self.noun} have a value in {variant} and {rate(self.control)} in {control}"
            )
        size = f" ({percent(self.treatment / self.control - 1, signed=True)})" if self.control else ""
        return (
            f"a unit has {number(self.treatment)} events with a value in {variant} and {number(self.control)} in "
            f"{control}{size}"
        )


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    if not (partial := _partial(evidence, effects)):
        need = "It needs a mean, a quantile or a mean of ratios, which only some units or events have."
        return Finding(NAME, "skipped", f"Every metric counts every unit. {need}")
    if raised := mismatches(evidence, effects):
        return strongest_first(raised)
    compared = dict.fromkeys(each.metric.name for each, _ in _telling(partial))
    said = [f"The arms take {listed(compared)} over like sets of units and events."] if compared else []
    if still := dict.fromkeys(each.metric.name for each in partial if each.metric.name not in compared):
        said.append(f"There is no clear move in {listed(still)} for different sets to explain.")
    return Finding(NAME, "pass", " ".join(said))


def mismatches(evidence: Evidence, effects: Effects) -> list[Finding]:
    telling = _telling(_partial(evidence, effects))
    names = tuple(dict.fromkeys(each.metric.name for each, _ in telling))
    needs_counts = names and (evidence.declared or evidence.is_clustered)
    counts = (evidence.ask(Coverage(names)) if needs_counts else None) or {}
    raised = []
    for move, level in telling:
        bases = _bases(evidence, effects, move, counts.get(move.metric.name))
        worst = min(bases, key=lambda each: each.p_value)
        if worst.p_value <= level / len(bases):
            raised.append(_finding(evidence, move, worst))
    return raised


def _partial(evidence: Evidence, effects: Effects) -> list[Move]:
    return moves(evidence, [each for each in outside_funnels(effects) if _is_partial(evidence, effects, each)])


def _telling(partial: Sequence[Move]) -> list[tuple[Move, float]]:
    """With their levels. A diagnostic that stayed put misleads nobody, even if a real effect changed its base."""
    level = levels(NAME, partial)
    chosen = (each for each in partial if each.is_decisive or each.p_value <= level[False] or _is_lost(each))
    return [(each, level[each.is_decisive]) for each in chosen]


def _is_lost(move: Move) -> bool:
    """One arm has values and the other has none."""
    return bool(np.isnan(move.control) != np.isnan(move.treatment))


def _is_partial(evidence: Evidence, effects: Effects, metric: MetricInfo) -> bool:
    if evidence.declared:
        return leaves_some_out(evidence, metric)
    if evidence.is_clustered:
        rows = effects.moments[metric.name].raw
        with_value = round((rows.count * rows.mean[..., 1])[..., 0].sum())
        return not metric.parts and with_value < evidence.ledgers[0].count(Fate.USED)
    return bool((_with_value(effects, metric) < evidence.census.counts).any())


def _with_value(effects: Effects, metric: MetricInfo) -> Array:
    """The units of a table or a summary, by [phase, arm]."""
    control, treatments = (each[effects.places[metric.name], :, 0] for each in effects.comparison.units)
    return np.concatenate([control[:1], treatments])[None]


def _bases(evidence: Evidence, effects: Effects, move: Move, counts: UnitMoments | None) -> list[_Base]:
    column = effects.treatments.index(move.variant)
    if counts is None:
        return [_share(evidence, _with_value(effects, move.metric), evidence.census.counts, column)]
    if evidence.is_clustered:
        rows = gap(Sample.of_ratio(counts.raw, 0, 1))
        ends = float(rows.control[column]), float(rows.treatment[column])
        return [_Base("events" if evidence.declared else "rows", *ends, float(evidence.p_value(rows.z[column])))]
    units = _share(evidence, counts.nonzero[0, :, :, 0], counts.raw.count[0, :, :, 0], column)
    if move.metric.parts:
        return [units]
    events = moves(evidence, [move.metric], counts.compared())[column]
    return [units, _Base("events", events.control, events.treatment, events.p_value)]


def _share(evidence: Evidence, having: Array, eligible: Array, column: int) -> _Base:
    z = np.nan_to_num(share_z(having[..., None], np.maximum(eligible, having)[..., None])[column, 0])
    shares = gap(Sample(eligible, divide(having, eligible), np.zeros(having.shape)))
    return _Base("units", float(shares.control[column]), float(shares.treatment[column]), float(evidence.p_value(z)))


def _finding(evidence: Evidence, move: Move, base: _Base) -> Finding:
    name, control, is_share = move.metric.name, evidence.census.arms[0], base.noun != "events"
    title = f"{base.noun.capitalize()} with a value for {name}" + ("" if is_share else ", for each unit")
    line = Line(name, (base.control, base.treatment))
    return Finding(
        NAME,
        "warn",
        f"{name} is taken over different {base.noun} in the arms: {base.told(control, move.variant)}, with "
        f"{p_clause(base.p_value)}. As measured, {move.story()}, but that compares unlike {base.noun}: losing the "
        "lowest or the highest values moves it when nothing else has changed.",
        f"Find which {base.noun} one arm lacks, and whether they did not happen or were not logged. Then narrow the "
        "metric to those that both arms have, or use one that counts every unit.",
        name,
        base.p_value,
        variant=move.variant,
        chart=Chart(title, "bars", "share" if is_share else "number", (control, move.variant), (line,)),
    )
