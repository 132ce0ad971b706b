"""Step 3: caps, from the per-unit rows of all arms together."""

from collections.abc import Iterable

from sqlglot import exp

from twyman.query import sql
from twyman.query.series import Quantity
from twyman.query.sql import col

FEWEST_CAPPED = 5
ONE_IN = 100


def caps(rows: str, quantity: Quantity, labels: Iterable[int]) -> exp.Query:
    """For each label with b non-zero units, the (j + 1)-th largest size, where j = max(5, ceil(b / 100)).

    A coarse histogram first finds a floor under the cap, so that only the tail is sorted.
    """
    size = exp.Abs(this=quantity.tree())
    wanted = [sql.among(col("label"), labels), size > 0]
    sizes = sql.select({"label": col("label"), "size": size}, rows, where=wanted)
    label = [col("label")]

    bins = sql.select(
        {"n": sql.count(), "low": exp.Min(this=col("size"))},
        sizes,
        by={"label": col("label"), "bin": exp.Floor(this=exp.Ln(this=col("size")) * 4)},
    )
    nonzero = sql.cast(sql.over(exp.Sum(this=col("n")), label), "double")
    running = sql.select(
        sql.cols(["label", "low"])
        | {"above": sql.over(exp.Sum(this=col("n")), label, [col("bin")], descending=True)}
        | {"wanted": sql.greatest(sql.lit(FEWEST_CAPPED), exp.Ceil(this=nonzero / ONE_IN)) + 1},
        bins,
    )
    floors = sql.select(
        {"low": exp.Max(this=col("low")), "wanted": exp.Max(this=col("wanted"))},
        running,
        where=[col("above") >= col("wanted")],
        by={"of_label": col("label")},
    )
    tail = sql.select(
        sql.cols(["label", "size", "wanted"])
        | {"place": sql.over(exp.RowNumber(), label, [col("size")], descending=True)},
        sizes.copy(),
        sql.join(sql.subquery(floors, "floors"), col("label").eq(col("of_label"))),
        where=[col("size") >= col("low")],
    )
    return sql.select({"label": col("label"), "cap": col("size")}, tail, where=[col("place").eq(col("wanted"))])
