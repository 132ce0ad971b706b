"""A result that hangs on a few units, or that the cap on them changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.moves import CLEAR_Z, Move, moves, needs_results, size_of, strongest_first
from twyman.checks.whales import Sign, Top
from twyman.scorecard import Chart, Finding, Line, MetricInfo
from twyman.spec.metrics import Composite, Metric, Ratio
from twyman.stats.inference import Comparison
from twyman.stats.tails import MOST_APART
from twyman.stats.trees import map_arrays
from twyman.wording import listed, p_clause

NAME = "outliers"
STANDS_ALONE_Z = 2.576  # without the largest units, a result this clear would still ship


@dataclass(frozen=True)
class Capped(Request[UnitMoments]):
    """A metric with the automatic cap wherever it declares none."""

    metric: str


def check(evidence: Evidence) -> Finding | list[Finding]:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    if not effects.moments:
        return Finding(NAME, "skipped", "There are no units' values to inspect. It needs rows, and a sum or a mean.")
    metrics = [each for each in effects.key_metrics if each.name in effects.moments and not each.is_rate]
    if not metrics:
        return Finding(NAME, "pass", "No unit can weigh more than another in a rate or a quantile.", count=0)
    level = WARNINGS[NAME] / len(metrics) / len(effects.treatments)
    raised = []
    for metric in metrics:
        trial = evidence.ask(Capped(metric.name)) if _is_uncapped(evidence.declared, metric.name) else None
        moments = trial or effects.moments[metric.name]
        compared = trial.compared() if trial else _own(effects, metric)
        for column, move in enumerate(moves(evidence, [metric], compared)):
            top = Top(evidence, metric.name, moments, compared, column)
            raw = float(compared.raw.control[0, column, 0]), float(compared.raw.difference[0, column, 0])
            # Whoever turned the cap off wants the top to count, so only a handful of units is a fault there.
            is_broad = trial is not None and top.touched.sum() > MOST_APART
            signs = [
                each for each in top.signs() if each.p_value <= level * each.share and (each.is_few or not is_broad)
            ]
            if telling := [each for each in signs if _changes_story(each, top.z, raw[1])]:
                raised.append(_finding(move, telling[0], raw, int(top.touched.sum()), is_trial=trial is not None))
    return strongest_first(raised) if raised else _passed(evidence, effects, metrics)


def _own(effects: Effects, metric: MetricInfo) -> Comparison:
    place = effects.places[metric.name]
    return map_arrays(lambda array: array[place : place + 1, ..., :1], effects.comparison)


def _is_uncapped(declared: Mapping[str, Metric], name: str) -> bool:
    metric = declared.get(name)
    parts = metric.parts if isinstance(metric, Ratio | Composite) else ()
    return getattr(metric, "cap", None) == "none" or any(_is_uncapped(declared, part) for part in parts)


def _changes_story(sign: Sign, capped_z: float, raw_difference: float) -> bool:
    if sign.direction * sign.rest_z > 0 and abs(sign.rest_z) >= STANDS_ALONE_Z:
        return False
    if sign.is_few and sign.direction * capped_z < 0 and abs(capped_z) >= CLEAR_Z:
        return raw_difference * capped_z < 0
    return True


def _finding(capped: Move, sign: Sign, raw: tuple[float, float], touched: int, *, is_trial: bool) -> Finding:
    (base, difference), name = raw, capped.metric.name
    uncapped = size_of(difference, base)
    if abs(capped.z) < CLEAR_Z:
        meaning = "What difference there is comes from the largest units alone"
    elif capped.z * sign.direction < 0:
        meaning = "The largest units point one way and the rest the other"
    else:
        meaning = "Without the largest units the change is not clear, even capped"
    cure = ", and think again about `cap: none`" if is_trial else ""
    chart = None
    if base > 0 and capped.lift is not None:
        line = Line(capped.variant, (difference / base, capped.lift))
        chart = Chart(f"The lift in {name}", "bars", "lift", ("uncapped", "capped"), (line,), 0.0)
    return Finding(
        NAME,
        "warn",
        f"The result for {name} hangs on its largest units ({p_clause(sign.p_value)}): {sign.told}. Uncapped, "
        f"{capped.variant} shows {uncapped}. Capped, {capped.story()}. {meaning}.",
        f"Look at the units with the most {name}{cure}. If they are bots, resellers or test accounts, take them "
        "out with `exclude`. If they are real and the treatment is meant for them, run it again with more of them.",
        name,
        sign.p_value,
        touched,
        capped.variant,
        chart=chart,
    )


def _passed(evidence: Evidence, effects: Effects, metrics: Sequence[MetricInfo]) -> Finding:
    counts = {each.name: effects.moments[each.name].touched[0, :, :, 0].sum(0).astype(int) for each in metrics}
    noun = "Rows" if evidence.is_clustered and not evidence.declared else "Units"
    touched = "; ".join(
        f"for {name}, {listed(f'{n:,} in {arm}' for arm, n in zip(evidence.census.arms, by_arm, strict=True))}"
        for name, by_arm in counts.items()
    )
    message = f"No result hangs on a few units. {noun} above the cap: {touched}."
    return Finding(NAME, "pass", message, count=int(sum(each.sum() for each in counts.values())))
