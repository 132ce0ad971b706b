"""Step 3: caps, from the per-unit rows of all arms together.

Of a label's b non-zero units, the cap is the (j + 1)-th largest size, where j = max(5, ceil(b / 100)). A histogram
finds the bin that holds it, so that at most that bin is sorted. A `quantity` column gives a quantity's place.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from twyman.query import sql
from twyman.query.series import Quantity
from twyman.query.sql import col

FEWEST_CAPPED = 5
ONE_IN = 100
_BINS_AN_E_FOLD = 16


class Bin(NamedTuple):
    """The cap is at `place` among these sizes, counted from the largest."""

    quantity: int
    label: int
    low: float
    high: float
    place: int


def bins(rows: str, wanted: Mapping[Quantity, Collection[int]]) -> exp.Query:
    """A `Bin` for each quantity and each of its labels that has enough units."""
    ends = {"low": exp.Min(this=col("size")), "high": exp.Max(this=col("size"))}
    number = sql.cast(exp.Floor(this=exp.Ln(this=col("size")) * _BINS_AN_E_FOLD), "int")
    sizes = [_sizes(rows, place, each, labels, 0.0) for place, (each, labels) in enumerate(wanted.items())]
    keys = sql.cols(["quantity", "label"])
    counted = sql.select({"n": sql.count(), **ends}, sql.union_all(sizes), by=keys | {"bin": number})
    alike = list(keys.values())
    nonzero = sql.cast(sql.over(exp.Sum(this=col("n")), alike), "double")
    above = sql.over(exp.Sum(this=col("n")), alike, [col("bin")], descending=True) - col("n")
    place = sql.greatest(sql.lit(FEWEST_CAPPED), exp.Ceil(this=nonzero / ONE_IN)) + 1 - above
    placed = sql.select(keys | sql.cols(["low", "high", "n"]) | {"place": sql.cast(place, "bigint")}, counted)
    return sql.select(sql.cols(Bin._fields), placed, where=[col("place") >= 1, col("place") <= col("n")])


def within(rows: str, quantities: Sequence[Quantity], found: Sequence[Bin]) -> exp.Query:
    """The `cap` in each of these bins."""
    by_quantity = {place: [each for each in found if each.quantity == place] for place in range(len(quantities))}
    sizes = [
        _sizes(rows, place, quantities[place], [each.label for each in own], min(each.low for each in own) / 2)
        for place, own in by_quantity.items()
        if own
    ]
    keys = ["quantity", "label"]
    known = sql.join(sql.values("bins", Bin._fields, found), sql.all_of([sql.same(key, "q", "bins") for key in keys]))
    rank = sql.over(exp.RowNumber(), [col(key, "q") for key in keys], [col("size")], descending=True)
    ranked = sql.select(
        sql.cols([*keys, "size"], "q") | {"place": col("place"), "size_rank": rank},
        sql.union_all(sizes),
        known,
        where=[col("size") >= sql.cast(col("low"), "double"), col("size") <= sql.cast(col("high"), "double")],
    )
    return sql.select(sql.cols(keys) | {"cap": col("size")}, ranked, where=[col("size_rank").eq(col("place"))])


def _sizes(rows: str, place: int, quantity: Quantity, labels: Collection[int], above: float) -> exp.Query:
    size = exp.Abs(this=quantity.tree())
    columns = {"quantity": sql.lit(place), "label": col("label"), "size": size}
    return sql.select(columns, rows, where=[sql.among(col("label"), sorted(labels)), size > sql.lit(above)])
