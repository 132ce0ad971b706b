"""Step 4: moments by metric and cell, over the units that have rows."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.profiles import ENTRY
from twyman.query.series import BEFORE, NOW, Shape
from twyman.query.sql import col
from twyman.query.units import UNITS

FLAGS = ("nonzero", "capped")


@dataclass(frozen=True)
class Variables:
    """Columns whose joint moments are wanted. Outcomes get third moments too."""

    outcomes: tuple[str, ...]
    covariates: tuple[str, ...] = ()
    cubed: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return *self.outcomes, *self.covariates

    def products(self, order: int) -> Iterator[tuple[tuple[int, ...], str]]:
        """The indices of each distinct moment of this order, with its column in the result."""
        among = len(self.names) if order < 3 else len(self.outcomes) * self.cubed
        for indices in itertools.combinations_with_replacement(range(among), order):
            yield indices, "_".join(["m", *(self.names[index] for index in indices)])

    def aggregates(self) -> dict[str, sql.Expr]:
        """Means, covariances (which engines update stably) and sums of triple products."""
        columns: dict[str, sql.Expr] = {}
        for (i,), name in self.products(1):
            columns[name] = exp.Avg(this=col(self.names[i]))
        for (i, j), name in self.products(2):
            first, second = col(self.names[i]), col(self.names[j])
            columns[name] = exp.VariancePop(this=first) if i == j else exp.CovarPop(this=first, expression=second)
        for (i, j, k), name in self.products(3):
            columns[name] = exp.Sum(this=col(self.names[i]) * col(self.names[j]) * col(self.names[k]))
        return columns


@dataclass(frozen=True)
class Observations:
    """One row for each metric (`series`) and unit, with its `cell` and the flags `nonzero` and `capped`."""

    query: exp.Query
    raw: Variables
    capped: Variables


def observations(
    rows: str, shape: Shape, settings: Sequence[Sequence[float]], cell: str, known: Sequence[str]
) -> Observations:
    """`settings` has a row for each metric: its label, then its caps for each period and quantity.

    `known` names the covariates to take from `units`. Before them come x0, x1, ...: the metric's own capped outcomes
    before the start, then a flag for having none (where there may be none) or their products with the entry time.
    """
    caps = {each: [f"{each}cap{n}" for n in range(len(shape.quantities(each)))] for each in shape.periods}
    limits = {period: [sql.cast(col(name), "double") for name in names] for period, names in caps.items()}
    header = ["series", "of_label", *itertools.chain(*caps.values())]
    chosen = sql.values("chosen", header, [(place, *row) for place, row in enumerate(settings)])

    raw = {f"r{n}": value for n, value in enumerate(shape.raw(NOW))}
    capped = {f"y{n}": value for n, value in enumerate(shape.capped(NOW, limits[NOW]))}
    covariates: dict[str, sql.Expr] = {}
    if BEFORE in shape.periods:
        before = shape.capped(BEFORE, limits[BEFORE])
        own = before if shape.everyone else [sql.coalesce(before[0], 0.0)]
        missing = [] if shape.everyone else [sql.cast(sql.flag(sql.is_null(before[0].copy())), "double")]
        # A total grows with the time that a unit has had. A mean does not, and the product would only add noise.
        timed = [value * col(ENTRY, UNITS) for value in own if ENTRY in known and shape.everyone]
        covariates = {f"x{n}": value for n, value in enumerate([*own, *missing, *timed])}
    covariates |= sql.cols(known, UNITS)

    joins = [sql.join(chosen, col("label").eq(col("of_label")))]
    if known:
        joins.append(sql.join(sql.table(UNITS), sql.same("unit", rows, UNITS)))
    keys = {"series": col("series"), "cell": col(cell, rows)} | sql.cols(["unit"], rows)
    flags = {"nonzero": sql.flag(raw["r0"].neq(0)), "capped": sql.flag(shape.exceeds(limits[NOW]))}
    defined = [] if shape.everyone else [sql.not_null(exp.Paren(this=value.copy())) for value in raw.values()]
    query = sql.select(keys | raw | capped | covariates | flags, rows, *joins, where=defined)
    return Observations(query, Variables(tuple(raw), cubed=False), Variables(tuple(capped), tuple(covariates)))


def by_cell(rows: Observations, centre: Sequence[Sequence[float]] = ()) -> exp.Query:
    """`centre` has a row for each metric, with what to measure each outcome from in place of zero."""
    flags = {name: sql.cast(exp.Sum(this=col(name)), "bigint") for name in FLAGS}
    aggregates = flags | rows.raw.aggregates() | rows.capped.aggregates()
    return _grouped(_shifted(rows, centre) if centre else rows.query, aggregates)


def _shifted(rows: Observations, centre: Sequence[Sequence[float]]) -> exp.Query:
    names = [f"centre{n}" for n in range(len(rows.capped.outcomes))]
    known = sql.values("centres", ["of_series", *names], [(place, *row) for place, row in enumerate(centre)])
    columns = sql.cols(["series", "cell", *FLAGS, *rows.capped.covariates])
    for variables in (rows.raw, rows.capped):
        pairs = zip(variables.outcomes, names, strict=True)
        columns |= {name: col(name) - sql.cast(col(middle), "double") for name, middle in pairs}
    return sql.select(columns, rows.query, sql.join(known, col("series").eq(col("of_series"))))


def population(variables: Variables, cell: str, eligible: Sequence[sql.Expr]) -> exp.Query:
    """The units that are not pending, with the moments of their own covariates."""
    columns = {"series": sql.lit(0), "cell": col(cell)} | sql.cols(variables.names)
    return _grouped(sql.select(columns, UNITS, where=eligible), variables.aggregates())


def _grouped(rows: exp.Query, aggregates: Mapping[str, sql.Expr]) -> exp.Query:
    return sql.select({"n": sql.count(), **aggregates}, rows, by=sql.cols(["series", "cell"]))
