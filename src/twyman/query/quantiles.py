"""The second kind of summary: events ranked within each phase, arm and segment value."""

from collections.abc import Iterable

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Layout
from twyman.query.events import Labelled, counts_now, meets
from twyman.query.formula import Selection
from twyman.query.moments import Variables
from twyman.query.sql import col
from twyman.query.units import Enrolment, placed

VALUES, RANKED = "event_values", "ranked"
AT_OR_BELOW = Variables(("below", "events"))


def event_values(events: Labelled, selection: Selection, value: str, enrolment: Enrolment, cutoff: int) -> exp.Query:
    tests = [
        counts_now(selection, cutoff if cutoff < events.cutoff else None),
        *meets(selection.filter),
        sql.not_null(col(value)),
    ]
    rows = sql.select({"unit": col("unit"), "amount": col(value)}, events.stage, where=tests)
    found = placed(rows, ["amount"], enrolment, cutoff, selection.horizon)
    if not enrolment.clustered:
        return found
    # From here on, `unit` is whatever was randomised.
    return sql.select(
        sql.cols(["amount", *(each.column for each in enrolment.layouts)]) | {"unit": col("cluster")}, found
    )


def ranked(layout: Layout, dimension: int | None) -> exp.Query:
    """Here `cell` numbers phase x arm x the values of one of the layout's dimensions, or of none."""
    rows = sql.select(sql.cols(["unit", "amount"]) | {"cell": layout.sliced(col(layout.column), dimension)}, VALUES)
    place = sql.over(exp.RowNumber(), [col("cell")], [col("amount")]) - 1
    return sql.select(sql.cols(["unit", "amount", "cell"]) | {"place": place}, rows)


def sizes() -> exp.Query:
    return sql.select({"n": sql.count()}, RANKED, by=sql.cols(["cell"]))


def at_places(places: Iterable[tuple[int, int]]) -> exp.Query:
    """The values at these (cell, place) pairs."""
    wanted = sql.values("wanted", ["of_cell", "at_place"], places)
    on = sql.all_of([col("cell").eq(col("of_cell")), col("place").eq(col("at_place"))])
    return sql.select(sql.cols(["cell", "place", "amount"]), RANKED, sql.join(wanted, on))


def at_or_below(quantiles: Iterable[tuple[int, float]]) -> exp.Query:
    """For each (cell, quantile), the moments of units' events at or below it, and of all their events."""
    known = sql.values("known", ["of_cell", "bound"], quantiles)
    counts = {
        "below": sql.cast(exp.Sum(this=sql.flag(col("amount") <= sql.cast(col("bound"), "double"))), "double"),
        "events": sql.cast(sql.count(), "double"),
    }
    by_unit = sql.select(counts, RANKED, sql.join(known, col("cell").eq(col("of_cell"))), by=sql.cols(["cell", "unit"]))
    columns = {"series": sql.lit(0), "n": sql.count()} | AT_OR_BELOW.aggregates()
    return sql.select(columns, by_unit, by=sql.cols(["cell"]))
