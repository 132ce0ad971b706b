"""When a source's events happened."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.dates import Span
from twyman.query.events import Labelled
from twyman.query.sql import col
from twyman.query.units import DAY


def times(source: Labelled, start: int) -> exp.Query:
    """The time `t` of the units' history, and of anyone's events from the start on."""
    time = col("event_time")
    if source.shared is None:
        return sql.select({"t": time}, source.stage, where=[sql.any_of([time >= start, sql.not_null(col("unit"))])])
    later = sql.select(sql.cols(["t"]), source.shared, where=Span(start, source.cutoff).tests(col("t")))
    return sql.union_all([later, sql.select({"t": time}, source.stage, where=[time < start])])


def one_since(events: exp.Query, time: int) -> exp.Query:
    return sql.select(sql.cols(["t"]), events.copy(), where=[col("t") >= time]).limit(1)


def by_day(events: exp.Query) -> exp.Query:
    time = col("t")
    columns = {"n": sql.count(), "first_time": exp.Min(this=time.copy()), "last_time": exp.Max(this=time.copy())}
    days = sql.select(columns, events.copy(), by={"midnight": time - time % DAY})
    return sql.select(sql.cols(columns), days).order_by(col("first_time"), copy=False)
