"""Cells: the disjoint groups of units (phase x arm x segment values) whose moments the engine returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.sql import col

MOST_VALUES = 30
MOST_CELLS = 1024
OTHER, MISSING = "(other)", "(missing)"


@dataclass(frozen=True)
class Dimension:
    """A text column with its commonest values. Rarer ones fold into one."""

    name: str
    column: str
    values: tuple[str, ...]
    has_other: bool
    has_missing: bool

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.values, *[OTHER] * self.has_other, *[MISSING] * self.has_missing)

    def code(self) -> sql.Expr:
        """The place of a row's value among the labels."""
        size, place = len(self.values), code_of(sql.coalesce(col(self.column), ""), ["", *self.values])
        # Turns the order "other, blank, the values" into "the values, other, blank" with no second search.
        return sql.least(exp.Paren(this=place + (size + 1)) % (size + 2), sql.lit(len(self.labels) - 1))


def code_of(text: sql.Expr, values: Sequence[str]) -> sql.Expr:
    """The text's place among the values, or -1. A CASE would fold the text again for each of them."""
    if not values:
        return exp.Paren(this=sql.lit(-1))
    spellings = exp.Array(expressions=[sql.folded(sql.lit(value)) for value in values])
    place = sql.coalesce(exp.ArrayPosition(this=spellings, expression=sql.folded(text)), 0)
    return exp.Paren(this=sql.cast(place, "int") - 1)


def commonest(rows: str, column: str, limit: int) -> exp.Query:
    """A column's values, by falling number of rows, each in its commonest spelling. A blank comes first."""
    spelt = exp.Trim(this=sql.coalesce(col(column), ""))
    written = sql.select({"n": sql.count()}, rows, where=[has_fate(Fate.USED)], by=sql.cols([column]))
    spellings = sql.select({"n": exp.Sum(this=col("n"))}, written, by={"spelt": spelt})
    alike = [sql.folded(col("spelt"))]
    ranked = sql.select(
        {
            "spelt": col("spelt"),
            "total": sql.cast(sql.over(exp.Sum(this=col("n")), alike), "bigint"),
            "place": sql.over(exp.RowNumber(), alike, [-col("n"), col("spelt")]),
        },
        spellings,
    )
    values = sql.select(sql.cols(["spelt", "total"]), ranked, where=[col("place").eq(1)])
    return values.order_by(sql.flag(col("spelt").neq("")), -col("total"), col("spelt"), copy=False).limit(limit)


@dataclass(frozen=True)
class Layout:
    """One crossing of dimensions, and the column of the units that numbers its cells."""

    column: str
    dimensions: tuple[Dimension, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(dimension.labels) for dimension in self.dimensions)

    @property
    def combinations(self) -> int:
        return math.prod(self.sizes)

    def combination(self) -> sql.Expr:
        """The number of a row's combination of values, the last dimension varying fastest."""
        strides = [math.prod(self.sizes[place + 1 :]) for place in range(len(self.sizes))]
        terms = [each.code() * stride for each, stride in zip(self.dimensions, strides, strict=True)]
        return sql.total(terms) if terms else sql.lit(0)

    def sliced(self, cell: sql.Expr, dimension: int | None) -> sql.Expr:
        """From one of its cells to the number of phase x arm x the value of one dimension, or of none."""
        group = _quotient(cell, self.combinations)
        if dimension is None:
            return group
        size = self.sizes[dimension]
        return group * size + _quotient(cell, math.prod(self.sizes[dimension + 1 :])) % size


def _quotient(value: sql.Expr, divisor: int) -> sql.Expr:
    return sql.cast(exp.Floor(this=value / sql.lit(float(divisor))), "int")


def slicings(layouts: Sequence[Layout]) -> list[tuple[Layout, int | None]]:
    """The total and then each dimension, for summaries that do not add up over cells."""
    return [(layouts[0], None), *((each, n) for each in layouts for n in range(len(each.sizes)))]


def arrange(dimensions: Sequence[Dimension], groups: int, *, crossed: bool) -> tuple[Layout, ...]:
    """Pack dimensions into few layouts of bounded size, each split into `groups` phases and arms.

    A cluster can span segment values, so its cells do not add up: then nothing is `crossed`, and the
    first layout holds the totals alone.
    """
    packed: list[list[Dimension]] = [[]]
    for dimension in dimensions:
        cells = groups * math.prod(len(each.labels) for each in (*packed[-1], dimension))
        if not crossed or (packed[-1] and cells > MOST_CELLS):
            packed.append([])
        packed[-1].append(dimension)
    return tuple(Layout(f"cell{place}", tuple(each)) for place, each in enumerate(packed))
