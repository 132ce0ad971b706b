"""Hash buckets of units, which stand in for the arms and segments so that their summaries can be split anew."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Dimension, Layout
from twyman.query.quantiles import VALUES
from twyman.query.sql import col
from twyman.query.units import UNITS, WHOLE, Enrolment

BUCKET = "bucket"
TALLIES = ("events", "squares", "products", "units")


def pooled(enrolment: Enrolment, buckets: int) -> Enrolment:
    """One arm, whose slices are the total and then each bucket."""
    dimension = Dimension(BUCKET, BUCKET, tuple(map(str, range(buckets))), has_other=False, has_missing=False)
    return replace(enrolment, arms=("everyone",), layouts=(Layout(BUCKET, (dimension,)),), is_dated=False)


def digest(enrolment: Enrolment, seed: int) -> sql.Expr:
    """Of what was randomised, over `units`."""
    key = sql.cast(col("cluster" if enrolment.clustered else "id"), "text")
    # The salt keeps this hash apart from any that assigned the real variants.
    return exp.MD5(this=exp.DPipe(this=sql.lit(f"twyman-aa:{seed}:"), expression=key))


def bucketed(enrolment: Enrolment, buckets: int, seed: int) -> exp.Query:
    """`units` for `pooled`. Dealing them out in the order of a hash evens the buckets, and parts all if they fit."""
    phase = sql.cast(exp.Floor(this=col(WHOLE.column) / sql.lit(float(len(enrolment.arms)))), "int")
    place = sql.over(exp.DenseRank(), [phase.copy()], [digest(enrolment, seed)])
    kept = ["id", "t", "earliest", "unit", *enrolment.covariates]
    kept += ["cluster"] * enrolment.clustered + ["until_time"] * enrolment.has_switchers
    cells = {WHOLE.column: phase, BUCKET: sql.cast(phase * buckets + place % buckets, "int")}
    return sql.select(sql.cols(kept) | cells, UNITS)


def binned(marks: Sequence[float], first_cell: int, buckets: int) -> exp.Query:
    """`TALLIES` of one phase's event values, by bucket and bin. Bin 2j is mark j, and 2j + 1 is up to the next.

    With S a unit's events up to a bin and N all its events, running totals over the bins give the sums of S, S * S
    and S * N, and in the end the number of units.
    """
    in_phase = [col(BUCKET) >= first_cell, col(BUCKET) < first_cell + buckets]
    keys = {"cell": col(BUCKET) - first_cell, "unit": col("unit"), "bin": _bin(marks, 0, len(marks))}
    by_unit = sql.select({"n": sql.cast(sql.count(), "double")}, VALUES, where=in_phase, by=keys)
    running = {
        "so_far": sql.over(exp.Sum(this=col("n")), [col("unit")], [col("bin")]),
        "in_all": sql.over(exp.Sum(this=col("n")), [col("unit")]),
    }
    gains = (
        col("n"),
        col("n") * (col("so_far") * 2 - col("n")),
        col("n") * col("in_all"),
        sql.flag(col("so_far").eq(col("n"))),
    )
    return sql.select(
        {name: sql.cast(exp.Sum(this=gain), "double") for name, gain in zip(TALLIES, gains, strict=True)},
        sql.select(sql.cols(["cell", "bin", "n"]) | running, by_unit),
        by=sql.cols(["cell", "bin"]),
    )


def _bin(marks: Sequence[float], low: int, high: int) -> sql.Expr:
    """A binary search, for an amount that is at least `marks[low]` and under `marks[high]`."""
    middle = (low + high) // 2
    mark = sql.cast(sql.lit(marks[middle]), "double")
    if middle == low:
        return sql.case((col("amount") > mark, 2 * low + 1), otherwise=2 * low)
    return sql.case((col("amount") < mark, _bin(marks, low, middle)), otherwise=_bin(marks, middle, high))
