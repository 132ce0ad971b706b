"""When a source's labelled events happened."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.sql import col
from twyman.query.units import DAY


def one_since(events: str, time: int) -> exp.Query:
    return sql.select({"t": col("event_time")}, events, where=[col("event_time") >= time]).limit(1)


def by_day(events: str) -> exp.Query:
    time = col("event_time")
    columns = {"n": sql.count(), "first_time": exp.Min(this=time.copy()), "last_time": exp.Max(this=time.copy())}
    days = sql.select(columns, events, by={"midnight": time - time % DAY})
    return sql.select(sql.cols(columns), days).order_by(col("first_time"), copy=False)
