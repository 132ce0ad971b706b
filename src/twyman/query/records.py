"""A metric's rows and those of its system of record, in one form: event_time and amount."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import meets
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Measure
from twyman.query.sql import col
from twyman.query.wall_clock import WallClock


def logged(stage: str, measure: Measure) -> exp.Select:
    """Every row of the source, whether or not it is a unit's. `amount` is NULL unless the metric counts it."""
    assert measure.selection is not None
    counts = sql.all_of([col("fate").neq(int(Fate.REPEATED)), *meets(measure.selection.filter)])
    amount = sql.case((counts, sql.cast(col(measure.value) if measure.value else sql.lit(1), "double")))
    return sql.select(sql.cols(["unit", "fate", "event_time"]) | {"amount": amount}, stage)


def recorded(rows: exp.Query, condition: sql.Expr | None, value: sql.Expr | None, *, has_ids: bool) -> exp.Select:
    amount = sql.cast(sql.lit(1), "double") if value is None else sql.finite(value)
    columns = sql.cols(["event_time"] + ["id"] * has_ids)
    columns["amount"] = amount if condition is None else sql.case((condition, amount))
    return sql.select(columns, sql.subquery(rows, "log"))


def by_day(rows: exp.Query, wall: WallClock) -> exp.Query:
    """Each day that has any row. `first_time` and `last_time` are of those that count, or else of all."""
    time = col("event_time")
    counted = sql.case((sql.not_null(col("amount")), time))
    ends = {
        name: sql.coalesce(end(this=counted.copy()), end(this=time.copy()))
        for name, end in (("first_time", exp.Min), ("last_time", exp.Max))
    }
    return sql.select(_sums() | ends, rows, where=[sql.not_null(time)], by={"of_day": wall.day(time)})


def between(rows: exp.Query, start: int, end: int) -> exp.Query:
    return sql.select(_sums(), rows, where=[col("event_time") >= start, col("event_time") < end])


def _sums() -> dict[str, sql.Expr]:
    values = {"total": col("amount"), "squares": col("amount") * col("amount")}
    return {name: sql.coalesce(exp.Sum(this=value), 0.0) for name, value in values.items()}


def sides(log: exp.Query, record: exp.Query, on_days: sql.Expr) -> list[exp.Query]:
    """The units' logged amounts as `m0` and their recorded ones as `m1`. `record` has unit and amount."""
    zero, amount = sql.cast(sql.lit(0), "double"), col("amount")
    counted = [has_fate(Fate.USED), sql.not_null(amount.copy()), on_days]
    return [
        sql.select({"unit": col("unit"), "m0": amount, "m1": zero}, log, where=counted),
        sql.select({"unit": col("unit"), "m0": zero.copy(), "m1": amount.copy()}, record),
    ]
