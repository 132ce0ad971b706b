"""A table of regions, dates and values, added up to a series for each region."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from twyman.engines import Engine
from twyman.errors import InputError, suggest
from twyman.query import sql
from twyman.query.fates import is_blank
from twyman.query.relation import As, Field, Holds, Relation, lookup, require
from twyman.query.sql import col
from twyman.spec.location import Location
from twyman.spec.values import fold
from twyman.wording import counted, listed

MOST_REGIONS = 500
MOST_DATES = 4_000

_DAYS = "days"


@dataclass(frozen=True)
class History:
    columns: Sequence[str]  # of the region, the date and the value
    regions: Sequence[str]
    dates: NDArray[np.datetime64]
    series: NDArray[np.float64]  # by region and date. Every region's total is above zero
    notes: Sequence[str]


def read(engine: Engine, location: Location, region: str | None, date: str | None, value: str | None) -> History:
    relation = engine.attach(location)
    date = _column(relation, date, "--date", ("date", "day", "week"), (Holds.TIME,), ())
    region = _column(relation, region, "--region", ("region", "geo", "market", "dma", "city"), (Holds.TEXT,), (date,))
    value = _column(relation, value, "--value", ("value",), (Holds.NUMBER, Holds.INTEGER), (date, region))
    rows = relation.read({"r": Field(region, As.TEXT), "t": Field(date, As.CLOCK), "v": Field(value, As.NUMBER)})
    is_whole = sql.all_of([~is_blank(col("r")), sql.not_null(col("t")), sql.not_null(sql.finite(col("v")))])
    keys = {"name": sql.case((is_whole, exp.Trim(this=col("r")))), "d": sql.cast(col("t"), "date")}
    totals = {"total": exp.Sum(this=sql.finite(col("v"))), "n": sql.count()}
    engine.stage(_DAYS, sql.select(totals, sql.subquery(rows, "log"), by=keys))
    lost = _sized(engine, relation.label, region)
    found = engine.fetch(sql.select(sql.cols(["name", "d", "total"]), _DAYS, where=[sql.not_null(col("name"))]))

    spellings = Counter(sorted(found["name"]))
    names = {fold(each): each for each, _ in reversed(spellings.most_common())}  # the commonest spelling stays
    regions, row = np.unique([names[fold(each)] for each in found["name"]], return_inverse=True)
    dates, column = np.unique(found["d"].astype("datetime64[D]"), return_inverse=True)
    series, is_given = np.zeros((len(regions), len(dates))), np.zeros((len(regions), len(dates)), bool)
    np.add.at(series, (row, column), found["total"])
    is_given[row, column] = True
    kept = series.sum(1) > 0

    notes = []
    if lost:
        notes.append(f"Left out for want of a region, a date or a value: {counted(lost, 'row')}.")
    if others := sorted(set(spellings) - set(names.values())):
        notes.append(f"Read as other spellings of a region: {listed(others)}. The SDKs match a name exactly.")
    if gaps := int((~is_given[kept]).sum()):
        notes.append(f"A region without a row counts as zero on that date, which happens {counted(gaps, 'time')}.")
    if not kept.all():
        notes.append(f"Left out, since their totals are not above zero: {listed(regions[~kept].tolist())}.")
    return History((region, date, value), regions[kept].tolist(), dates, series[kept], notes)


def _sized(engine: Engine, label: str, region: str) -> int:
    """The rows that cannot be used. It refuses a table that is too large to fetch."""
    sizes = {
        "regions": sql.count_distinct(sql.folded(col("name"))),
        "dates": sql.count_distinct(col("d")),
        "lost": sql.cast(sql.coalesce(exp.Sum(this=sql.case((sql.is_null(col("name")), col("n")))), 0), "bigint"),
    }
    regions, dates, lost = (int(each[0]) for each in engine.fetch(sql.select(sizes, _DAYS)).values())
    if not regions:
        raise InputError(f"{label} has no row with a region, a date and a value. Check --region, --date and --value.")
    if regions > MOST_REGIONS:
        raise InputError(
            f"{label}: the column '{region}' has {regions:,} regions, and up to {MOST_REGIONS} can be matched. "
            "Merge small ones, or use `twyman design clusters`, since so many balance themselves."
        )
    if dates > MOST_DATES:
        raise InputError(f"{label} has {dates:,} dates, and the limit is {MOST_DATES:,}. Keep the latest years.")
    return lost


def _column(
    relation: Relation,
    given: str | None,
    option: str,
    usual: Sequence[str],
    holds: Sequence[Holds],
    taken: Sequence[str],
) -> str:
    if given:
        return require(relation, given, option).name
    free = [each for each in relation.columns if each.name not in taken]
    named = [each for name in usual if (each := lookup(relation, name)) in free and each]
    if len(found := named or [each for each in free if each.holds in holds]) == 1:
        return found[0].name
    hint = suggest("", (each.name for each in found or free))
    raise InputError(f"{relation.label}: it is not plain which column holds the {option[2:]}. Give {option}. {hint}")
