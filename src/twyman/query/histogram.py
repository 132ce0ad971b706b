"""How a metric's values are spread. Only counts by bin leave the engine."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.series import NOW, Quantity
from twyman.query.sql import col
from twyman.query.units import WHOLE

AMOUNTS = "amounts"
AMOUNT = Quantity(NOW, (("amount", 1.0),))
BELOW, WITHIN, ABOVE, ZERO = range(4)


def amounts(rows: str, value: sql.Expr, label: int | None = None) -> exp.Query:
    """One row for each value that is defined, under the label 0."""
    own = [] if label is None else [col("label").eq(label)]
    found = sql.select({"cell": col(WHOLE.column), "amount": sql.finite(sql.cast(value, "double"))}, rows, where=own)
    return sql.select({"label": sql.lit(0)} | sql.cols(["cell", "amount"]), found, where=[sql.not_null(col("amount"))])


def extent() -> exp.Query:
    """Of those that are not zero. It has no row if there is none."""
    columns = {
        "low": exp.Min(this=col("amount")),
        "high": exp.Max(this=col("amount")),
        "fractions": sql.count_if(col("amount").neq(exp.Floor(this=col("amount")))),
    }
    return sql.select(columns, AMOUNTS, where=[col("amount").neq(0)], by=sql.cols(["label"]))


def counts(step: float, reach: float) -> exp.Query:
    """Bin n holds what is over (n - 1) steps and at most n. Zero, and each side beyond `reach`, has its own count."""
    amount = col("amount")
    side = sql.case(
        (amount.eq(0), ZERO), (amount > sql.lit(reach), ABOVE), (amount < sql.lit(-reach), BELOW), otherwise=WITHIN
    )
    number = sql.case((side.eq(WITHIN), exp.Ceil(this=amount / sql.lit(step))), otherwise=0.0)
    return sql.select({"n": sql.count()}, AMOUNTS, by={"cell": col("cell"), "side": side, "bin": number})
