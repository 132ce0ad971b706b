"""Queries that find the values which filters name and no event has."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.scan import Lookup
from twyman.query.sql import col

MOST_VALUES = 1_000


def commonest_values(rows: exp.Query, lookup: Lookup) -> exp.Query:
    """Of the column that the lookup searches, folded."""
    values = sql.select({"spelt": lookup.key.copy()}, sql.subquery(rows, "log"))
    counts = sql.select({"n": sql.count()}, values, where=[sql.not_null(col("spelt"))], by=sql.cols(["spelt"]))
    ranked = sql.select(sql.cols(["spelt", "n"]), counts).order_by(col("n").desc(), col("spelt"), copy=False)
    return ranked.limit(MOST_VALUES, copy=False)
