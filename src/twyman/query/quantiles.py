"""The second kind of summary: events ranked within each phase, arm and segment value."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Layout
from twyman.query.events import Labelled, counts_now, meets
from twyman.query.formula import Selection
from twyman.query.moments import Variables
from twyman.query.sql import col
from twyman.query.units import Enrolment, placed

VALUES, SLICED, BINS = "event_values", "sliced_values", "value_bins"
AT_OR_BELOW = Variables(("below", "events"))
_BINS_AN_E_FOLD = 64


def event_values(events: Labelled, selection: Selection, value: str, enrolment: Enrolment, cutoff: int) -> exp.Query:
    tests = [
        counts_now(selection, cutoff if cutoff < events.cutoff else None),
        *meets(selection.filter),
        sql.not_null(col(value)),
    ]
    rows = sql.select({"unit": col("unit"), "amount": col(value), "bin": _bin(col(value))}, events.stage, where=tests)
    found = placed(rows, ["amount", "bin"], enrolment, cutoff, selection.horizon)
    if not enrolment.clustered:
        return found
    # From here on, `unit` is whatever was randomised.
    return sql.select(
        sql.cols(["amount", "bin", *(each.column for each in enrolment.layouts)]) | {"unit": col("cluster")}, found
    )


def _bin(amount: sql.Expr) -> sql.Expr:
    """It never falls as the amount rises. No double has a logarithm below -745."""
    size = exp.Floor(this=(exp.Ln(this=exp.Abs(this=amount)) + 746) * _BINS_AN_E_FOLD)
    return sql.cast(sql.case((amount > 0, size), (amount < 0, -size), otherwise=0), "int")


def sliced(layout: Layout, dimension: int | None) -> exp.Query:
    """Here `cell` numbers phase x arm x the values of one of the layout's dimensions, or of none."""
    cell = layout.sliced(col(layout.column), dimension)
    return sql.select(sql.cols(["unit", "amount", "bin"]) | {"cell": cell}, VALUES)


def bins() -> exp.Query:
    """Each cell's histogram, with the number of its events that are `under` each bin."""
    counted = sql.select({"n": sql.count()}, SLICED, by=sql.cols(["cell", "bin"]))
    so_far = sql.over(exp.Sum(this=col("n")), [col("cell")], [col("bin")])
    return sql.select(sql.cols(["cell", "bin", "n"]) | {"under": sql.cast(so_far - col("n"), "bigint")}, counted)


def sizes() -> exp.Query:
    return sql.select({"n": sql.cast(exp.Sum(this=col("n")), "bigint")}, BINS, by=sql.cols(["cell"]))


def at_places(places: Iterable[tuple[int, int]]) -> exp.Query:
    """The values at these (cell, place) pairs, counted from 0. Only the bins that hold them are sorted."""
    wanted, place = sql.values("wanted", ["of_cell", "at_place"], places), col("at_place")
    holds = sql.all_of([col("cell").eq(col("of_cell")), place >= col("under"), place < col("under") + col("n")])
    held = sql.select({}, BINS, sql.join(wanted, holds), by=sql.cols(["cell", "bin", "under"]))
    within = sql.join(
        sql.subquery(held, "held"), sql.all_of([sql.same(key, SLICED, "held") for key in ("cell", "bin")])
    )
    rank = sql.over(exp.RowNumber(), [col("cell", SLICED), col("bin", SLICED)], [col("amount")])
    ranked = sql.select(sql.cols(["cell", "amount"], SLICED) | {"place": col("under") + rank - 1}, SLICED, within)
    on = sql.all_of([col("cell").eq(col("of_cell")), col("place").eq(place)])
    return sql.select(sql.cols(["cell", "place", "amount"]), ranked, sql.join(wanted.copy(), on))


def at_or_below(quantiles: Sequence[Sequence[float]]) -> exp.Query:
    """For quantiles over [cell, series], the moments of units' events at or below each, and of all their events."""
    levels = range(len(quantiles[0]))
    rows = [(cell, *bounds) for cell, bounds in enumerate(quantiles)]
    known = sql.values("known", ["of_cell", *(f"bound{n}" for n in levels)], rows)
    counts = {f"below{n}": sql.count_if(col("amount") <= sql.cast(col(f"bound{n}"), "double")) for n in levels}
    counts["events"] = sql.count()
    by_unit = sql.select(counts, SLICED, sql.join(known, col("cell").eq(col("of_cell"))), by=sql.cols(["cell", "unit"]))
    below = sql.case(*((col("series").eq(n), col(f"below{n}")) for n in levels))
    pairs = {"below": sql.cast(below, "double"), "events": sql.cast(col("events"), "double")}
    each = sql.join(sql.values("levels", ["series"], [(n,) for n in levels]), exp.true())
    by_level = sql.select(sql.cols(["series", "cell"]) | pairs, by_unit, each)
    return sql.select({"n": sql.count()} | AT_OR_BELOW.aggregates(), by_level, by=sql.cols(["series", "cell"]))
