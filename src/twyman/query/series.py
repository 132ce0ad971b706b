"""Metrics over a stage of per-unit rows, and the SQL for each unit's raw and capped values.

Such a stage has the columns label and unit, the unit's cells, and a column for each measure. A measure's value
before the start is in the same column with the prefix `pre_`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.formula import CapRule, Formula, Measure, Term
from twyman.query.sql import col

NOW, BEFORE = "", "pre_"
NO_CAP = 1e300
_BEYOND_A_TIE = 1 + 1e-12  # equal totals differ in their last digits with the order in which they were added

Weighted = tuple[tuple[str, float], ...]  # columns, each with its weight


@dataclass(frozen=True)
class Quantity:
    """A per-unit value that a cap can be put on."""

    period: str
    top: Weighted
    bottom: Weighted = ()

    def tree(self) -> sql.Expr:
        top = self._sum(self.top)
        return top / exp.Nullif(this=self._sum(self.bottom), expression=sql.lit(0)) if self.bottom else top

    def _sum(self, terms: Weighted) -> sql.Expr:
        return _weighted([(sql.cast(col(self.period + name), "double"), weight) for name, weight in terms])


@dataclass(frozen=True)
class Shape:
    """How a metric is computed from columns. Metrics of one shape share their queries."""

    numerator: Weighted
    denominator: Weighted
    per_unit: bool
    everyone: bool
    periods: tuple[str, ...]
    profiled: bool  # adjusted for the units' profiles too

    @property
    def is_ratio_of_sums(self) -> bool:
        return bool(self.denominator) and not self.per_unit

    def quantities(self, period: str) -> list[Quantity]:
        if self.per_unit:
            return [Quantity(period, self.numerator, self.denominator)]
        if self.denominator:
            return [Quantity(period, self.numerator), Quantity(period, self.denominator)]
        return [Quantity(period, ((name, 1.0),)) for name, _ in self.numerator]

    def raw(self, period: str) -> list[sql.Expr]:
        return self._outcomes([each.tree() for each in self.quantities(period)])

    def capped(self, period: str, caps: Sequence[sql.Expr]) -> list[sql.Expr]:
        pairs = list(zip((each.tree() for each in self.quantities(period)), caps, strict=True))
        if not self.is_ratio_of_sums:
            clipped = [sql.case((value > cap, cap), (value < -cap, -cap), otherwise=value) for value, cap in pairs]
            return self._outcomes(clipped)
        # Both parts shrink together, so that a capped unit keeps its own ratio.
        sizes = [(exp.Abs(this=value), cap) for value, cap in pairs]
        factor = sql.least(*(sql.case((size > cap, cap / size), otherwise=1.0) for size, cap in sizes))
        return [value * factor for value, _ in pairs]

    def exceeds(self, caps: Sequence[sql.Expr]) -> sql.Expr:
        pairs = zip(self.quantities(NOW), caps, strict=True)
        return sql.any_of([exp.Abs(this=each.tree()) > cap * sql.lit(_BEYOND_A_TIE) for each, cap in pairs])

    def _outcomes(self, values: list[sql.Expr]) -> list[sql.Expr]:
        if self.denominator:
            return values
        return [_weighted([(value, weight) for value, (_, weight) in zip(values, self.numerator, strict=True)])]


def _weighted(terms: Sequence[tuple[sql.Expr, float]]) -> sql.Expr:
    return sql.total([value if weight == 1 else value * sql.lit(weight) for value, weight in terms])


@dataclass(frozen=True)
class Series:
    """One metric within a stage."""

    name: str
    label: int
    shape: Shape
    cap_rules: tuple[CapRule, ...]  # one for each of the shape's quantities
    horizon: int
    cutoff: int | None = None  # its own, in a stage that holds several looks


def series(
    name: str, formula: Formula, label: int, columns: Mapping[Measure, str], *, history: bool, profiled: bool = False
) -> Series:
    def weighted(terms: Sequence[Term]) -> Weighted:
        return tuple((columns[term.measure], term.weight) for term in terms)

    periods = (NOW, BEFORE) if history else (NOW,)
    shape = Shape(
        weighted(formula.numerator),
        weighted(formula.denominator),
        formula.per_unit,
        formula.everyone,
        periods,
        profiled,
    )
    return Series(name, label, shape, _cap_rules(formula), formula.horizon)


def _cap_rules(formula: Formula) -> tuple[CapRule, ...]:
    if formula.per_unit:
        return (formula.cap,)
    if not formula.denominator:
        return tuple(term.cap for term in formula.numerator)

    def of_side(terms: Sequence[Term]) -> CapRule:
        if formula.cap == "none" or all(term.cap == "none" for term in terms):
            return "none"
        return terms[0].cap if len(terms) == 1 and terms[0].weight == 1 else "auto"

    return of_side(formula.numerator), of_side(formula.denominator)


@dataclass(frozen=True)
class Block:
    """A stage of per-unit rows, with the metrics to summarise from it."""

    name: str
    query: exp.Query
    series: tuple[Series, ...]
    needs: frozenset[str] = frozenset()  # the earlier blocks that its query reads
