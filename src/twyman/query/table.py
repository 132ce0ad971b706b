"""A table of units, or of rows finer than units: its own exposures and its own per-unit totals."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, fate_of, has_fate, is_blank, lacks_id
from twyman.query.formula import Formula, Measure
from twyman.query.relation import Field, Relation
from twyman.query.series import Block, series
from twyman.query.sql import col
from twyman.query.units import SEEN, UNITS, Enrolment, placed

WIDE = "wide"
METRICS_A_BLOCK = 50


def add_up(value: sql.Expr) -> sql.Expr:
    return exp.Sum(this=value)


def any_true(value: sql.Expr) -> sql.Expr:
    return exp.Max(this=value)


def seen(
    table: Relation, fields: Mapping[str, Field], arm: Sequence[str] = ("variant",), *, fold_clusters: bool = False
) -> exp.Query:
    """`fields` holds variant, perhaps id and cluster, and the columns to carry along. Those of `arm` place a row."""
    numbered = sql.select(sql.cols(fields) | {"t": sql.over(exp.RowNumber())}, sql.subquery(table.read(fields), "log"))
    tests = [(is_blank(col(name)), Fate.NO_VARIANT) for name in arm]
    columns = sql.cols([*fields, "t"])
    if "cluster" in fields:
        tests.append((lacks_id(col("cluster")), Fate.NO_CLUSTER))
        columns["cluster"] = sql.folded(col("cluster", "q")) if fold_clusters else col("cluster", "q")
    if "id" not in fields:
        columns["id"] = col("t")
    else:
        tests.append((lacks_id(col("id", "q")), Fate.NO_ID))
        if "cluster" in fields:  # ids often restart in each cluster
            columns["id"] = exp.Concat(expressions=[columns["cluster"].copy(), sql.lit("\x1f"), col("id", "q")])
    return sql.select({"fate": fate_of(*tests)} | columns, numbered)


def respelt_clusters() -> exp.Query:
    """One row, on the clusters whose names differ only in case: how many, one of them, and their most variants."""
    pairs = {"cluster": col("cluster"), "arm": sql.folded(col("variant"))}
    rows = sql.select({"n": sql.count()}, SEEN, where=[has_fate(Fate.USED)], by=pairs)
    kinds = {"spellings": sql.count_distinct(col("cluster")), "arms": sql.count_distinct(col("arm"))}
    alike = sql.select(kinds, rows, by={"folded": sql.folded(col("cluster"))})
    found = {"n": sql.count(), "example": exp.Min(this=col("folded")), "most_arms": exp.Max(this=col("arms"))}
    return sql.select(found, alike, where=[col("spellings") > 1])


def flaws(values: Sequence[str]) -> dict[str, sql.Expr]:
    """Aggregates over `seen`: the empty and the non-finite cells of each value."""
    empty = {f"empty_{name}": sql.count_if(sql.is_null(col(name))) for name in values}
    return empty | {f"odd_{name}": sql.count_if(sql.not_finite(col(name))) for name in values}


def flawed_rows(empty: Sequence[str], odd: Sequence[str]) -> exp.Query:
    bad = [sql.is_null(col(name)) for name in empty] + [sql.not_finite(col(name)) for name in odd]
    return sql.select({"n": sql.count()}, SEEN, where=[has_fate(Fate.USED), sql.any_of(bad)])


def wide(measures: Sequence[Measure], enrolment: Enrolment, *, empty_is_zero: bool) -> exp.Query:
    """One row a unit. A unit with no usable cell for a measure has NULL there."""
    tallies = {}
    for measure in measures:
        assert measure.value is not None
        cell = col(measure.value)
        tallies[measure.value] = measure.tally(sql.finite(sql.coalesce(cell, 0.0) if empty_is_zero else cell))
    grouped = sql.select(
        tallies,
        SEEN,
        sql.join(sql.table(UNITS), sql.same("id", SEEN, UNITS)),
        where=[has_fate(Fate.USED)],
        by=sql.cols(["unit"]),
    )
    return placed(grouped, list(tallies), enrolment)


def not_binary(values: Sequence[str]) -> exp.Query:
    """One row: for each value, how many units have something other than 0 or 1."""
    return sql.select({name: sql.count_if(~sql.among(col(name), (0, 1))) for name in values}, WIDE)


def blocks(formulas: Mapping[str, Formula], enrolment: Enrolment) -> list[Block]:
    """The wide table made long, so that its metrics share their queries as those of logs do."""
    found: list[Block] = []
    for width in sorted({len(formula.measures) for formula in formulas.values()}):
        names = [name for name, formula in formulas.items() if len(formula.measures) == width]
        for first in range(0, len(names), METRICS_A_BLOCK):
            parts, members = [], []
            for label, name in enumerate(names[first : first + METRICS_A_BLOCK]):
                columns = {measure: f"m{slot}" for slot, measure in enumerate(formulas[name].measures)}
                values = {column: col(str(measure.value)) for measure, column in columns.items()}
                keys = {"label": sql.lit(label)} | sql.cols(["unit", *enrolment.placement])
                parts.append(sql.select(keys | values, WIDE))
                members.append(series(name, formulas[name], label, columns, history=False))
            found.append(Block(f"columns{len(found)}", sql.union_all(parts), tuple(members)))
    return found
