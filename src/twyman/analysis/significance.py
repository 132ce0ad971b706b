"""Which results are significant, allowing for how many tests a scorecard holds."""

import numpy as np
from scipy.special import ndtr, ndtri

from twyman.analysis.figures import Frame, Table, figures
from twyman.analysis.measured import Measured
from twyman.scorecard import Method
from twyman.stats import anytime, multiplicity
from twyman.stats.inference import Obstacle
from twyman.stats.moments import Array

_CORRECTIONS = {"holm": multiplicity.holm, "bonferroni": multiplicity.bonferroni}


def one_look(measured: Measured, frame: Frame, method: Method) -> Table:
    table = figures(measured, -ndtri(method.alpha / method.sides))
    return table | _corrected(table, ndtr(-np.abs(table["z"])), frame, method)


def any_moment(measured: Measured, frame: Frame, method: Method, maturity: float) -> Table:
    """By a confidence sequence. `maturity` is the data so far, over the amount that it is tuned to."""
    alpha, units = 1 - method.confidence, np.add(*measured.comparison.units)
    table = figures(measured, anytime.running_critical(maturity, units, alpha))
    return table | _corrected(table, anytime.running_p(table["z"], maturity, units, alpha) / 2, frame, method)


def _corrected(table: Table, tail: Array, frame: Frame, method: Method) -> Table:
    """Wins and harms of decision metrics are two families under Holm; other totals and segments two under BH.

    `tail` is the one-sided p-value in the direction that was observed.
    """
    oec, guardrail = frame.where(lambda each: each.role == "oec"), frame.where(lambda each: each.role == "guardrail")
    total = np.broadcast_to([each is None for each in frame.slices], frame.shape)
    harmful, tested = frame.signs * table["z"] < 0, table["obstacle"] == Obstacle.NONE
    gain, harm = (np.minimum(method.sides * np.where(seen, tail, 1 - tail), 1) for seen in (~harmful, harmful))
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
