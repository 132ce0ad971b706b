"""From units' rows to one row for each cluster, in each slice that it has units in."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Layout
from twyman.query.moments import Observations, Variables
from twyman.query.sql import col
from twyman.query.units import FIRSTS, UNITS

TOTALS = "cluster_totals"
RAW, CAPPED = ("r0", "r1"), ("y0", "y1")


def arms(most: int) -> exp.Query:
    """Some clusters, each with its arm."""
    found = sql.select({"arm": exp.Min(this=col("arm"))}, FIRSTS, by=sql.cols(["cluster"]))
    return found.order_by(col("cluster"), copy=False).limit(most)


def totals(rows: Observations, layout: Layout, dimension: int | None) -> exp.Query:
    """The sums of units' observations by series, cluster and the cells of `Layout.sliced`."""
    summed = (*rows.raw.names, *rows.capped.names, "capped")
    columns: dict[str, sql.Expr] = {name: sql.cast(exp.Sum(this=col(name, "q")), "double") for name in summed}
    columns |= {"nonzero": exp.Max(this=col("nonzero", "q")), "members": sql.cast(sql.count(), "double")}
    keys = {"series": col("series"), "cell": layout.sliced(col("cell"), dimension), "cluster": col("cluster", UNITS)}
    return sql.select(columns, rows.query, sql.join(sql.table(UNITS), sql.same("unit", "q", UNITS)), by=keys)


def with_silent(
    found: exp.Query,
    layout: Layout,
    dimension: int | None,
    known: Sequence[str],
    eligible: Mapping[tuple[int, ...], Sequence[sql.Expr]],
) -> exp.Query:
    """`totals`, counting the units that have no row as zeros. `eligible` holds the tests of each set of series."""
    keys = {"cell": layout.sliced(col(layout.column), dimension), "cluster": col("cluster")}
    own: dict[str, sql.Expr] = {name: exp.Sum(this=col(name)) for name in known}
    own["members"] = sql.cast(sql.count(), "double")
    parts = [
        sql.select(
            sql.cols(["series", *keys, *own]),
            sql.select(own, UNITS, where=tests, by=keys),
            sql.join(sql.values("wanted", ["series"], [(each,) for each in places]), exp.true()),
        )
        for places, tests in eligible.items()
    ]
    columns = {name: sql.coalesce(col(name, "active"), 0) for name in found.named_selects}
    on = sql.all_of([sql.same(name, "q", "active") for name in ("series", *keys)])
    active = sql.join(sql.subquery(found, "active"), on, left=True)
    return sql.select(columns | sql.cols(["series", *keys, *own], "q"), sql.union_all(parts), active)


def as_ratios(found: exp.Query, rows: Observations, first_cell: int, *, weighted: bool) -> exp.Query:
    """A mean is the ratio of the clusters' totals to their members. Covariates become means.

    A `weighted` covariate departs from its overall mean in proportion to the cluster's size, as the residuals do.
    """
    columns = sql.cols(["series", "nonzero", "capped"]) | {"cell": col("cell") + first_cell}
    for top, bottom in (RAW, CAPPED):
        columns |= {top: col(top), bottom: col(bottom if len(rows.raw.outcomes) == 2 else "members")}

    def usual(name: str) -> sql.Expr:
        return sql.over(exp.Avg(this=col(name)), [col("series")])

    for name in rows.capped.covariates:
        overall = usual(name) / usual("members")
        departure = (col(name) - col("members") * overall) / usual("members")
        columns[name] = overall + departure if weighted else col(name) / col("members")
    return sql.select(columns, found)


def staged(covariates: tuple[str, ...]) -> Observations:
    """The stage `cluster_totals`, made of `as_ratios`."""
    query = sql.select(sql.cols(["series", "cell", "nonzero", "capped", *RAW, *CAPPED, *covariates]), TOTALS)
    return Observations(query, Variables(RAW, cubed=False), Variables(CAPPED, covariates))
