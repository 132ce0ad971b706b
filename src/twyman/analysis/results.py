"""A table of figures as the rows of a scorecard."""

import itertools
from typing import Any

import numpy as np

from twyman.analysis.figures import Frame, Table
from twyman.scorecard import Basis, Capped, Estimate, MetricInfo, Outlook, Raw, Result, Segment, Units
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Obstacle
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
_FLATTENED = "Once capped and adjusted, the values do not vary within the arms, so there is no error to measure."


def rows(table: Table, frame: Frame, basis: Basis, day: float | None = None) -> tuple[Result, ...]:
    """`day` is given in a sequential analysis, which shows no p-value that assumes one look."""
    table = table | {"raw_p": np.full(frame.shape, np.nan)} if day is not None else table
    columns = [_with_nones(values) for values in table.values()]
    keys = itertools.product(frame.metrics, frame.treatments, frame.slices)
    results = (
        _result(metric, arm, segment, dict(zip(table, values, strict=True), basis=basis, day=day))
        for (metric, arm, segment), values in zip(keys, zip(*columns, strict=True), strict=True)
    )
    return tuple(each for each in results if each.segment is None or each.units != Units(0, 0, 0))


def _with_nones(values: Array) -> list[Any]:
    plain = values.astype(object)
    plain[~np.isfinite(values)] = None
    return list(plain.ravel())


def _result(metric: MetricInfo, variant: str, segment: Segment | None, row: dict[str, Any]) -> Result:
    control, treatment = row["raw_control"], row["raw_treatment"]
    difference = None if control is None or treatment is None else treatment - control
    raw = Raw(control, treatment, difference, row["raw_se"], row["raw_p"])
    units = Units(int(row["control_units"]), int(row["treatment_units"]), int(row["pending"]))
    obstacle = Obstacle(row["obstacle"])
    if obstacle is Obstacle.NONE:
        return Result(metric.name, metric.role, variant, segment, units, raw, _estimate(metric, row), None)
    reason = _PENDING if obstacle is Obstacle.EMPTY_ARM and units.pending else _REASONS[obstacle]
    if obstacle is Obstacle.NO_VARIANCE and raw.se:
        reason = _FLATTENED
    return Result(metric.name, metric.role, variant, segment, units, raw, None, reason)


def _estimate(metric: MetricInfo, row: dict[str, Any]) -> Estimate:
    cap = row["cap"] if row["is_capped"] or not metric.is_rate else None
    has_cap = cap is not None or row["is_capped"]
    units, removed = row["control_units"] + row["treatment_units"], max(row["variance_reduction"], 0)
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
        units_saved=round(units * removed / max(1 - removed, 1e-9)),
        lift_se=None if row["lift"] is None else row["lift_se"],
        expected_lift=row.get("expected_lift"),
        outlook=None if row.get("expected_lift") is None else _outlook(metric, row),
        basis="monitoring" if row.get("is_monitored") else row["basis"],
        day=row["day"],
    )


def _outlook(metric: MetricInfo, row: dict[str, Any]) -> Outlook:
    wins = row["significant"] and metric.sign * row["lift"] > 0
    return Outlook(
        interval=(row["expected_low"], row["expected_high"]),
        chance_to_beat_control=row["chance_to_beat"],
        expected_loss=row["expected_loss"],
        chance_win_is_false=1 - row["chance_to_beat"] if wins else None,
        past_experiments=int(row["past_experiments"]),
    )
