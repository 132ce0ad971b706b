"""Harm to a decision metric that has no estimate, such as errors in 0 of 500 units against 35 of 500."""

import numpy as np

from twyman.analysis.figures import Frame, Table
from twyman.analysis.measured import Measured
from twyman.scorecard import DECISION_ROLES, MetricInfo
from twyman.stats import exact
from twyman.stats.contrast import split
from twyman.stats.means import PHASE, linearise
from twyman.stats.moments import Array
from twyman.wording import counted, p_clause


def tested(measured: Measured, frame: Frame, obstacle: Array, level: float) -> Table:
    """`level` is one-sided, and shared by all decision metrics and treatments."""
    family = frame.where(lambda metric: metric.role in DECISION_ROLES)[..., 0]
    evidence, control, treatment = np.zeros((3, *frame.shape))
    for place in np.flatnonzero((family & (obstacle[..., 0] > 0)).any(1)).tolist():
        if found := _evidence(measured, place, frame.metrics[place]):
            evidence[place, :, 0], control[place, :, 0], treatment[place, :, 0] = found
    p = np.where(obstacle > 0, exact.p_value(evidence) * family.sum(), 1)
    return {"stark_p": np.where(p <= level, p, np.nan), "control_affected": control, "treatment_affected": treatment}


def harms(table: Table, frame: Frame, variant: str) -> dict[str, str]:
    """In words, by metric."""
    column, found = list(frame.treatments).index(variant), {}
    for place in np.flatnonzero(np.isfinite(table["stark_p"][:, column, 0])).tolist():
        row = {name: values[place, column, 0] for name, values in table.items()}
        control, treatment = (
            f"{row[f'{arm}_affected']:,.0f} of {counted(int(row[f'{arm}_units']), 'unit')}"
            for arm in ("control", "treatment")
        )
        name = frame.metrics[place].name
        found[name] = (
            f"{name} is not zero for {treatment}, against {control} in the control "
            f"({p_clause(row['stark_p'])} by an exact test)"
        )
    return found


def _evidence(measured: Measured, place: int, metric: MetricInfo) -> tuple[Array, ...] | None:
    """By treatment, with each arm's affected units. Phases have their own splits, and their evidence multiplies."""
    if own := measured.moments.get(metric.name):
        units, mean = own.capped.count, own.capped.outcomes_only().mean
        affected, means = split(own.nonzero), split(linearise(mean)[0])
        splits = [split(units), *([split(units * mean[..., 1])] if own.capped.outcomes == 2 else [])]
    elif metric.is_rate:  # from a summary file
        raw, at = measured.comparison.raw, np.s_[place : place + 1, None]
        control, treatment = measured.comparison.units
        means, splits = (raw.control[at], raw.treatment[at]), [(control[at], treatment[at])]
        affected = np.rint(means[0] * control[at]), np.rint(means[1] * treatment[at])
    else:
        return None
    sign = np.array(metric.sign)
    evidence = exact.log_harm(affected, means, splits, sign, np.array(metric.tolerance or 0))
    return tuple(each.sum(PHASE)[0, :, 0] for each in (evidence, *affected))
