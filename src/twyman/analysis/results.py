"""Comparisons to the rows of a scorecard, corrected for how many tests it holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twyman.analysis.summaries import Measured
from twyman.scorecard import Capped, Estimate, Method, MetricInfo, Raw, Result, Segment, Units
from twyman.stats import multiplicity
from twyman.stats.contrast import counted, split
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Obstacle, welch_p
from twyman.stats.means import ARM, PHASE
from twyman.stats.moments import Array

_REASONS = {
    Obstacle.EMPTY_ARM: "An arm has no unit with a value for this metric.",
    Obstacle.UNDEFINED: "The denominator is zero in an arm, or the arms never ran in the same phase.",
    Obstacle.LONE_UNIT: "An arm has only one unit, so its spread is unknown.",
    Obstacle.NO_ACTIVITY: "The metric is zero for every unit. Check its filter and its value.",
    Obstacle.NO_VARIANCE: "The values do not vary within the arms, so there is no error to measure.",
    Obstacle.FEW_ACTIVE: (
        f"Too few units: a test needs about {FEWEST_ACTIVE_UNITS} with a non-zero value in the smaller arm."
    ),
    Obstacle.NO_INTERVAL: "There are too few events beyond this quantile, or too many tied at it, to give it an error.",
    Obstacle.SKEWED: "The metric is too skewed for arms this unequal. It needs more units in the smaller arm.",
}
_PENDING = "Every unit of an arm is still waiting for its window to close."
_CORRECTIONS = {"holm": multiplicity.holm, "bonferroni": multiplicity.bonferroni}

Table = dict[str, Array]  # columns over [metric, treatment, slice]


@dataclass(frozen=True)
class Frame:
    """What the axes of a table stand for."""

    metrics: Sequence[MetricInfo]
    treatments: Sequence[str]
    slices: Sequence[Segment | None]


def tabulate(measured: Iterable[Measured], frame: Frame, method: Method) -> Table:
    parts = list(measured)
    places = {name: place for place, name in enumerate(name for part in parts for name in part.names)}
    order = [places[metric.name] for metric in frame.metrics]
    tables = [_columns(part, method) for part in parts]
    table = {name: np.concatenate([each[name] for each in tables])[order] for name in tables[0]}
    return table | _tests(table, frame, method)


def _columns(measured: Measured, method: Method) -> Table:
    comparison = measured.comparison
    raw, adjusted = comparison.raw, comparison.adjusted
    critical = comparison.critical(method.confidence)
    table = {
        "obstacle": comparison.obstacle,
        "pending": np.add(*split(measured.pending)).sum(PHASE),
        "raw_control": raw.control,
        "raw_treatment": raw.treatment,
        "raw_se": raw.se,
        "raw_p": welch_p(raw),
        "control": adjusted.control,
        "treatment": adjusted.treatment,
        "se": adjusted.se,
        "z": comparison.z,
        "variance_reduction": comparison.variance_reduction,
        "cap": np.array(measured.caps, dtype=float)[:, None, None],
        "is_capped": measured.capped.any((PHASE, ARM, 3))[:, None, None],
    }
    for names, values in [
        (("control_units", "treatment_units"), comparison.units),
        (("control_capped", "treatment_capped"), counted(comparison.weights, measured.capped)),
        (("low", "high"), comparison.interval(critical)),
        (("lift", "lift_low", "lift_high"), comparison.lift(critical)),
        (("p_fall", "p_rise"), comparison.tails()),
    ]:
        table |= dict(zip(names, values, strict=True))
    return {name: np.broadcast_to(values, raw.se.shape) for name, values in table.items()}


def _tests(table: Table, frame: Frame, method: Method) -> Table:
    """Wins and harms of decision metrics are two families under Holm; other totals and segments two under BH."""

    def by_metric(flags: Iterable[bool]) -> Array:
        return np.broadcast_to(np.array(list(flags))[:, None, None], table["se"].shape)

    rises = by_metric(metric.goal == "increase" for metric in frame.metrics)
    oec, guardrail = (by_metric(metric.role == role for metric in frame.metrics) for role in ("oec", "guardrail"))
    total = np.broadcast_to([each is None for each in frame.slices], rises.shape)
    gain = np.minimum(method.sides * np.where(rises, table["p_rise"], table["p_fall"]), 1)
    harm = np.minimum(method.sides * np.where(rises, table["p_fall"], table["p_rise"]), 1)
    harmful, tested = harm < gain, table["obstacle"] == Obstacle.NONE
    p = np.minimum(gain, harm) if method.sides == 2 else np.where(guardrail | (oec & total & harmful), harm, gain)

    adjusted = np.ones(p.shape)
    for family in (total & ~oec & tested, ~total & tested):
        adjusted[family] = multiplicity.benjamini_hochberg(p[family])
    for members, own, applies in [(oec, gain, ~harmful), (oec | guardrail, harm, harmful)]:
        # A planned test that could not be run still takes its share.
        family = members & total
        corrected = _CORRECTIONS[method.correction](np.where(tested, own, 1)[family])
        adjusted[family] = np.where(applies[family], corrected, adjusted[family])
    return {"p": p, "adjusted_p": adjusted, "significant": tested & (adjusted <= method.alpha)}


def rows(table: Table, frame: Frame) -> tuple[Result, ...]:
    names = list(table)
    columns = [np.where(np.isfinite(table[name]), table[name], None).ravel().tolist() for name in names]
    keys = [(metric, arm, where) for metric in frame.metrics for arm in frame.treatments for where in frame.slices]
    results = (
        _result(*key, dict(zip(names, values, strict=True))) for key, *values in zip(keys, *columns, strict=True)
    )
    return tuple(each for each in results if each.segment is None or each.units != Units(0, 0, 0))


def _result(metric: MetricInfo, variant: str, segment: Segment | None, row: dict[str, Any]) -> Result:
    control, treatment = row["raw_control"], row["raw_treatment"]
    difference = None if control is None or treatment is None else treatment - control
    raw = Raw(control, treatment, difference, row["raw_se"], row["raw_p"])
    units = Units(int(row["control_units"]), int(row["treatment_units"]), int(row["pending"]))
    obstacle = Obstacle(row["obstacle"])
    if obstacle is Obstacle.NONE:
        return Result(metric.name, metric.role, variant, segment, units, raw, _estimate(metric, row), None)
    reason = _PENDING if obstacle is Obstacle.EMPTY_ARM and units.pending else _REASONS[obstacle]
    return Result(metric.name, metric.role, variant, segment, units, raw, None, reason)


def _estimate(metric: MetricInfo, row: dict[str, Any]) -> Estimate:
    cap = row["cap"] if row["is_capped"] or not metric.is_rate else None
    has_cap = cap is not None or row["is_capped"]
    return Estimate(
        control=row["control"],
        treatment=row["treatment"],
        difference=row["treatment"] - row["control"],
        se=row["se"],
        interval=(row["low"], row["high"]),
        lift=row["lift"],
        lift_interval=None if row["lift"] is None else (row["lift_low"], row["lift_high"]),
        p_value=row["p"],
        adjusted_p_value=row["adjusted_p"],
        significant=row["significant"],
        cap=cap,
        capped=Capped(int(row["control_capped"]), int(row["treatment_capped"])) if has_cap else None,
        variance_reduction=row["variance_reduction"],
    )
