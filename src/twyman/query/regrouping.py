"""Other cells for the stage `units`, so that metrics can be summarised by groups that the scorecard does not show."""

import math
from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Layout
from twyman.query.sql import col
from twyman.query.units import UNITS, WHOLE, Enrolment


def regrouped(enrolment: Enrolment, combinations: Mapping[Layout, sql.Expr], *joins: exp.Join) -> exp.Query:
    """`units` with a column for each layout, given the number of each unit's combination of values in it."""
    cells = {
        layout.column: sql.cast(col(WHOLE.column, UNITS) * layout.combinations + number, "int")
        for layout, number in combinations.items()
    }
    return sql.select(sql.cols(enrolment.columns, UNITS) | cells, UNITS, *joins)


def value_of(enrolment: Enrolment, dimension: str, prefix: str = "") -> tuple[sql.Expr, Sequence[str]]:
    """The place of a unit's value among a dimension's labels, decoded from its cell; and those labels."""
    layout, place = next(
        (layout, place)
        for layout in enrolment.layouts
        for place, each in enumerate(layout.dimensions)
        if each.name == dimension
    )
    leading = quotient(col(prefix + layout.column, UNITS), math.prod(layout.sizes[place + 1 :]))
    return leading % layout.sizes[place], layout.dimensions[place].labels


def quotient(number: sql.Expr, divisor: int) -> sql.Expr:
    return sql.cast(exp.Floor(this=number / sql.lit(float(divisor))), "int")


def renumbered(code: sql.Expr, kept: Sequence[int]) -> sql.Expr:
    """The place of a code among those kept, or one more for any other."""
    return sql.case(*((code.copy().eq(old), new) for new, old in enumerate(kept)), otherwise=len(kept))


def half(enrolment: Enrolment) -> sql.Expr:
    """0 or 1, the same on every run. The salt keeps this hash apart from any that assigned the variants."""
    key = sql.cast(col("cluster" if enrolment.clustered else "id", UNITS), "text")
    digest = exp.MD5(this=exp.DPipe(this=sql.lit("twyman-halves:"), expression=key))
    return sql.flag(sql.among(exp.Left(this=digest, expression=sql.lit(1)), list("01234567")))
