"""The top of a metric's distribution, and the events that repeat another."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import counts_now, meets
from twyman.query.formula import Selection
from twyman.query.series import NOW, Series
from twyman.query.sql import col
from twyman.query.units import UNITS, WHOLE, Enrolment


def largest(rows: str, series: Series, side: int, how_many: int) -> exp.Query:
    """The raw outcomes r0 and perhaps r1, with the cell of `WHOLE`, of the units that are largest on this side."""
    outcomes = {f"r{n}": value for n, value in enumerate(series.shape.raw(NOW))}
    own = sql.select(outcomes | {"cell": col(WHOLE.column)}, rows, where=[col("label").eq(series.label)])
    tests = [col(f"r{side}").neq(0), *(sql.not_null(col(name)) for name in outcomes)]
    found = sql.select(sql.cols([*outcomes, "cell"]), own, where=tests)
    return found.order_by(-exp.Abs(this=col(f"r{side}")), col("cell"), copy=False).limit(how_many)


def repeats(
    events: str, selection: Selection, value: str | None, within: int, enrolment: Enrolment, cutoff: int
) -> exp.Query:
    """By cell of `WHOLE`: the events that come within this time of one with the same unit and value."""
    alike = [col("unit"), *([col(value)] if value else [])]
    since = col("event_time") - sql.over(exp.Lag(this=col("event_time")), alike, [col("event_time")])
    tests = [counts_now(selection), *meets(selection.filter), *([col(value).neq(0)] if value else [])]
    gaps = sql.select({"unit": col("unit"), "since": since}, events, where=tests)
    by_unit = sql.select({"n": sql.count(), "again": sql.count_if(col("since") <= within)}, gaps, by=sql.cols(["unit"]))
    totals = {
        "n_events": sql.cast(exp.Sum(this=col("n")), "bigint"),
        "n_repeats": sql.cast(exp.Sum(this=col("again")), "bigint"),
        "n_units": sql.count(),
        "n_repeating": sql.count_if(col("again") > 0),
    }
    return sql.select(
        totals,
        by_unit,
        sql.join(sql.table(UNITS), sql.same("unit", "q", UNITS)),
        where=enrolment.eligible(cutoff, selection.horizon),
        by={"cell": col(WHOLE.column, UNITS)},
    )
