"""What is known of a unit before exposure, whatever the metric: the extra covariates of decision metrics."""

from collections.abc import Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.sql import col
from twyman.query.units import DAY, PROFILE, UNITS, Enrolment

ACTIVITY = "activity"
# The time that a unit has had is a cut-off less its entry, so the entry serves at every look.
ENTRY = PROFILE[0]


def activity(events: Sequence[str], first_look: int) -> exp.Query:
    """Each unit's number of events before the start, as `m0` of a stage of per-unit rows.

    Units of the first look have the label 0. They set the cap, so that later units cannot change a past look.
    """
    history = [sql.select(sql.cols(["unit"]), stage, where=[has_fate(Fate.HISTORY)]) for stage in events]
    counts = sql.select({"m0": sql.count()}, sql.union_all(history), by=sql.cols(["unit"]))
    columns = sql.cols(["unit", "m0"], "q") | {"label": sql.flag(col("t") >= first_look)}
    return sql.select(columns, counts, sql.join(sql.table(UNITS), sql.same("unit", "q", UNITS)))


def profiled(enrolment: Enrolment, start: int, most_active: float) -> exp.Query:
    """`units` with the profile."""
    entry = sql.cast(col("t") - start, "double") / sql.lit(float(DAY))
    active = sql.least(sql.cast(sql.coalesce(col("m0"), 0), "double"), sql.cast(sql.lit(most_active), "double"))
    profile = entry, active, sql.cast(sql.flag(sql.is_null(col("m0"))), "double"), entry * active
    return sql.select(
        sql.cols(enrolment.columns, UNITS) | dict(zip(PROFILE, profile, strict=True)),
        UNITS,
        sql.join(sql.table(ACTIVITY), sql.same("unit", UNITS, ACTIVITY), left=True),
    )
