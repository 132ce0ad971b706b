"""Lots: numbered sets of units that a replay of the design moves whole. Each is a cell, so only totals come back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from twyman.query import buckets, sql
from twyman.query.quantiles import VALUES
from twyman.query.sql import col
from twyman.query.units import UNITS, WHOLE, Enrolment


class Deal(NamedTuple):
    """How the units of one phase and arm are dealt into lots."""

    of_cell: int
    first_lot: int
    lots: int
    most: int  # any further units are left out


def with_lots(enrolment: Enrolment, lots: Mapping[str, sql.Expr], *joins: exp.Join) -> exp.Query:
    """`units` with these columns."""
    numbers = {name: sql.cast(lot, "int") for name, lot in lots.items()}
    return sql.select(sql.cols(enrolment.columns, UNITS) | numbers, UNITS, *joins)


def dealt(enrolment: Enrolment, deals: Sequence[Deal]) -> tuple[sql.Expr, exp.Join]:
    """A unit's lot, or NULL. They go round in the order of a hash, so an arm's lots are random and of one size."""
    place = exp.Paren(this=sql.over(exp.DenseRank(), [col(WHOLE.column)], [buckets.digest(enrolment, 0)]) - 1)
    lot = sql.case((place < col("most"), col("first_lot") + place % col("lots")))
    return lot, sql.join(sql.values("deals", Deal._fields, deals), col(WHOLE.column).eq(col("of_cell")), left=True)


def by_pair(pairs: Sequence[tuple[str, str]]) -> tuple[sql.Expr, exp.Join]:
    """The place of a unit's pair, or NULL."""
    rows = [(region, place) for place, pair in enumerate(pairs) for region in pair]
    listed = sql.values("listed", ["region", "of_pair"], rows)
    return col("of_pair"), sql.join(listed, col("cluster").eq(col("region")), left=True)


def labels(column: str, lots: int, label: sql.Expr) -> exp.Query:
    """By lot, a label that its units share."""
    return sql.select({"label": exp.Min(this=label)}, UNITS, where=[col(column) < lots], by={"lot": col(column)})


def pooled_quantile(column: str, lots: int, level: float) -> exp.Query:
    """Of the events of these lots together: the one at the level, or else the one just below it."""
    ranks = {"place": sql.over(exp.RowNumber(), order=[col("amount")]) - 1, "n": sql.over(sql.count())}
    ranked = sql.select(sql.cols(["amount"]) | ranks, VALUES, where=[col(column) < lots])
    return sql.select(
        sql.cols(["amount"]), ranked, where=[col("place").eq(exp.Floor(this=(col("n") - 1) * sql.lit(level)))]
    )


def above(column: str, width: int, bounds: Sequence[float]) -> exp.Query:
    """By lot, its events and those above a bound, with a tie as half. Each bound serves the next `width` lots."""
    known = sql.values("known", ["first_lot", "bound"], [(n * width, each) for n, each in enumerate(bounds)])
    bound = sql.cast(col("bound"), "double")
    halves = sql.flag(col("amount") > bound) + sql.flag(col("amount") >= bound)
    tallies = {"halves": sql.cast(exp.Sum(this=halves), "double"), "events": sql.count()}
    join = sql.join(known, (col(column) - col(column) % width).eq(col("first_lot")))
    return sql.select(tallies, VALUES, join, by={"lot": col(column)})
