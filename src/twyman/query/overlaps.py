"""Further reads of the exposure log: the units' other experiments, and how often they came back to this one."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate, is_blank
from twyman.query.regrouping import value_of
from twyman.query.sql import col
from twyman.query.units import LAST, UNITS, WHOLE, Enrolment

ELSEWHERE = "elsewhere"
MOST_EXPOSURES = 12  # units with more are compared as alike


def elsewhere(rows: exp.Query, key: str, enrolment: Enrolment, cutoff: int) -> exp.Query:
    """A row for each unit and other experiment in which it saw exactly one variant.

    `rows` has the log's id, t, variant and experiment.
    """
    name, variant = exp.Trim(this=col("experiment")), exp.Trim(this=col("variant"))
    is_other = sql.folded(col("experiment")).neq(sql.folded(sql.lit(key)))
    named = [exp.Not(this=is_blank(col(each))) for each in ("experiment", "variant")]
    grouped = sql.select(
        {"low": exp.Min(this=variant), "high": exp.Max(this=variant.copy()), "latest": exp.Max(this=col("t", "log"))},
        sql.subquery(rows, "log"),
        sql.join(sql.table(UNITS), sql.same("id", "log", UNITS)),
        where=[*named, is_other, col("t", "log") < cutoff, *enrolment.stayed()],
        by=sql.cols(["unit", WHOLE.column]) | {"other": name},
    )
    columns = sql.cols(["unit", WHOLE.column, "other", "latest"]) | {"their_variant": col("low")}
    return sql.select(columns, grouped, where=[col("low").eq(col("high"))])


def shared(start: int, most_variants: int) -> exp.Query:
    """Units by their cell here and their variant there, for the commonest variants of experiments that still ran."""
    keys = ["other", "their_variant", WHOLE.column]
    counts = sql.select({"n": sql.count(), "latest": exp.Max(this=col("latest"))}, ELSEWHERE, by=sql.cols(keys))
    sized = {
        "size": sql.over(exp.Sum(this=col("n")), [col("other"), col("their_variant")]),
        "ran_until": sql.over(exp.Max(this=col("latest")), [col("other")]),
    }
    place = sql.over(exp.DenseRank(), [col("other")], [-col("size"), col("their_variant")])
    running = [col("ran_until") >= start]
    ranked = sql.select(
        sql.cols([*keys, "n"]) | {"place": place}, sql.select(sql.cols([*keys, "n"]) | sized, counts), where=running
    )
    return sql.select(sql.cols([*keys, "n"]), ranked, where=[col("place") <= most_variants])


def combinations(parts: Mapping[tuple[str, str], tuple[int, int]], columns: Sequence[str]) -> exp.Query:
    """Each unit's combination in each column. `parts` gives a variant of an experiment its column and what it adds."""
    known = sql.values("parts", ["of_other", "of_variant", "layout", "part"], [(*key, *parts[key]) for key in parts])
    on = sql.all_of([col("other").eq(col("of_other")), col("their_variant").eq(col("of_variant"))])
    sums = {name: exp.Sum(this=sql.case((col("layout").eq(n), col("part")))) for n, name in enumerate(columns)}
    return sql.select(sums, ELSEWHERE, sql.join(known, on), by=sql.cols(["unit"]))


def moves(seen: exp.Query, enrolment: Enrolment, dimension: str) -> exp.Query:
    """Units that were exposed more than once: by cell, number of exposures, and first and last value."""
    visits = sql.select({"times": sql.count()}, seen, where=[has_fate(Fate.USED)], by=sql.cols(["id"]))
    keys = {WHOLE.column: col(WHOLE.column), "exposures": sql.least(col("times"), sql.lit(MOST_EXPOSURES))}
    keys |= {"was": value_of(enrolment, dimension)[0], "became": value_of(enrolment, dimension, LAST)[0]}
    own = sql.join(sql.table(UNITS), sql.same("id", "q", UNITS))
    return sql.select({"n": sql.count()}, visits, own, where=[col("times") > 1, *enrolment.stayed()], by=keys)
