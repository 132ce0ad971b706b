"""The arms compared on a ratio of two per-unit figures that are not metrics."""

from dataclasses import replace

from sqlglot import exp

from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.job import silent
from twyman.analysis.probes.lab import Lab
from twyman.query import sql
from twyman.query.series import NOW, Block, Series, Shape
from twyman.query.units import WHOLE, placed
from twyman.stats.inference import Comparison

_SHAPE = Shape((("m0", 1.0),), (("m1", 1.0),), per_unit=False, everyone=True, periods=(NOW,), profiled=False)


def compared(lab: Lab, by_unit: exp.Query) -> Comparison:
    """The sum of `m0` over that of `m1`, with the caps, phases and guards of any ratio."""
    enrolment = replace(lab.enrolment, layouts=(WHOLE,), covariates={})
    rows = sql.select(sql.cols(["unit", "m0", "m1"]) | {"label": sql.lit(0)}, by_unit)
    series = Series("ratio", 0, _SHAPE, ("auto", "auto"), 0)
    block = Block("ratio", placed(rows, ["label", "m0", "m1"], enrolment, lab.cutoff), (series,))
    [measured] = summariser_for(replace(lab.job, progress=silent), enrolment, lab.cutoff).measure([block])
    return measured.comparison
