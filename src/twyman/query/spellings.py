"""Queries that explain ids which match no unit."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import Clock
from twyman.query.fates import lacks_id
from twyman.query.sql import col
from twyman.query.units import FIRSTS, UNITS


def _loose(text: sql.Expr) -> sql.Expr:
    """An id without what exports add or lose: case, spaces, leading zeros and a final `.0`."""
    plain = exp.Trim(this=sql.folded(text), expression=sql.lit("0"), position="LEADING")
    without_decimals = exp.Left(this=plain, expression=exp.Length(this=plain.copy()) - 2)
    return sql.case((exp.Like(this=text.copy(), expression=sql.lit("%.0")), without_decimals), otherwise=plain.copy())


def _during(rows: exp.Query, clock: Clock) -> sql.Expr:
    running = [col("t") >= clock.start, col("t") < clock.cutoff]
    return sql.subquery(sql.select(sql.cols(["id"]), sql.subquery(rows.copy(), "log"), where=running), "e")


def _never_exposed() -> tuple[exp.Join, sql.Expr]:
    return sql.join(sql.table(FIRSTS), sql.same("id", "e", FIRSTS), left=True), sql.is_null(col("id", FIRSTS))


def near_misses(rows: exp.Query, clock: Clock) -> exp.Query:
    """One row: how many events have an id that is only spelt differently from a unit's, with an example."""
    loose = sql.select({"spelt": exp.Min(this=col("id"))}, UNITS, by={"loose": _loose(col("id"))})
    alike = sql.select(
        {"n": sql.count(), "spelt": exp.Min(this=col("spelt"))},
        _during(rows, clock),
        sql.join(sql.subquery(loose, "u"), _loose(col("id", "e")).eq(col("loose"))),
        where=[col("id", "e").neq(col("spelt"))],
        by=sql.cols(["id"], "e"),
    )
    exposed, never = _never_exposed()
    columns = {
        "n": sql.cast(sql.over(exp.Sum(this=col("n"))), "bigint"),
        "theirs": col("id", "e"),
        "ours": col("spelt"),
    }
    found = sql.select(columns, sql.subquery(alike, "e"), exposed, where=[never])
    return found.order_by(col("theirs"), copy=False).limit(1)


def lookalikes(ids: exp.Query) -> exp.Query:
    """A row if any two of these different ids are only spelt differently."""
    alike = sql.select({"n": sql.count()}, ids, by={"loose": _loose(col("id"))})
    return sql.select(sql.cols(["n"]), alike, where=[col("n") > 1]).limit(1)


def examples(rows: exp.Query, clock: Clock, *, integer: bool) -> exp.Query:
    """One row: an id of the events, and one of the units."""
    ours = exp.Subquery(this=sql.select({"id": exp.Min(this=col("id"))}, UNITS))
    has_id = exp.Not(this=lacks_id(col("id"), integer=integer))
    return sql.select({"theirs": exp.Min(this=col("id")), "ours": ours}, _during(rows, clock), where=[has_id])
