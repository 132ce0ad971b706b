"""Further reads of the exposure log: the units' other experiments, and how often they came back to this one."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate, is_blank
from twyman.query.regrouping import value_of
from twyman.query.sql import col
from twyman.query.units import LAST, UNITS, WHOLE, Enrolment

ELSEWHERE = "elsewhere"
UNITS_HERE = "units_here"  # id, unit and cell
MOST_EXPOSURES = 12  # units with more are compared as alike


def served(rows: exp.Query) -> exp.Query:
    """Each spelling of an experiment and variant, with its names and their numbers, `other` and `theirs`."""
    spelt = sql.select({}, rows, by=sql.cols(["experiment", "variant"]))
    name, variant = exp.Trim(this=col("experiment")), exp.Trim(this=col("variant"))
    columns = sql.cols(["experiment", "variant"]) | {"other_name": name, "their_variant": variant}
    for number, order in (("other", [name]), ("theirs", [name, variant])):
        columns[number] = sql.cast(sql.over(exp.DenseRank(), order=[each.copy() for each in order]), "int")
    return sql.select(columns, spelt, where=[exp.Not(this=is_blank(col(each))) for each in ("experiment", "variant")])


def coded(rows: exp.Query, names: str) -> exp.Query:
    """Exposures with the numbers of `served` for their experiment and variant."""
    on = sql.all_of([sql.same(each, "q", names) for each in ("experiment", "variant")])
    return sql.select(sql.cols(["id", "t", "other", "theirs"]), rows, sql.join(sql.table(names), on))


def pairs(rows: str) -> exp.Query:
    """What each id ever saw of each experiment. `rows` are `coded`."""
    return sql.select(_ends(), rows, by=sql.cols(["id", "other"]))


def _ends() -> dict[str, sql.Expr]:
    return {"low": exp.Min(this=col("theirs")), "high": exp.Max(this=col("theirs")), "latest": exp.Max(this=col("t"))}


def elsewhere(rows: str | exp.Query, start: int, cutoff: int, known: str | None) -> exp.Query:
    """A row for each unit and experiment in which it saw exactly one variant. `rows` are `coded`.

    `known` is a stage of their `pairs`, which leaves only those to work out that went on past the cut-off.
    """
    keys, source = sql.cols(["unit", WHOLE.column, "other"]), sql.table(rows, "q") if isinstance(rows, str) else rows
    own = sql.join(sql.table(UNITS_HERE), sql.same("id", "q", UNITS_HERE))
    parts: list[exp.Query] = []
    if known:
        ended = sql.select(keys | sql.cols(_ends()), sql.table(known, "q"), own, where=[col("latest") < cutoff])
        columns = sql.cols(["id"], "q") | sql.cols(["unit", WHOLE.column]) | {"going_on": col("other")}
        rest = sql.select(columns, sql.table(known, "q"), own.copy(), where=[col("latest") >= cutoff])
        on = sql.all_of([sql.same("id", "q", "rest"), col("other").eq(col("going_on"))])
        parts, own = [ended], sql.join(sql.subquery(rest, "rest"), on)
    parts.append(sql.select(_ends(), source, own, where=[col("t") < cutoff], by=keys))
    columns = sql.cols(["unit", WHOLE.column]) | {"theirs": col("low"), "is_recent": col("latest") >= start}
    return sql.select(columns, sql.union_all(parts), where=[col("low").eq(col("high"))])


def shared(names: str, key: str, most_variants: int) -> exp.Query:
    """Units by their cell here and their variant there, for the commonest variants of experiments that still ran."""
    tallies = {"n": sql.count(), "recent": sql.count_if(col("is_recent"))}
    counts = sql.select(tallies, ELSEWHERE, by=sql.cols(["theirs", WHOLE.column]))
    is_other = sql.folded(col("other_name")).neq(sql.folded(sql.lit(key)))
    named = sql.select({}, names, where=[is_other], by=sql.cols(["theirs", "other_name", "their_variant"]))
    kept = sql.cols(["other_name", "their_variant", WHOLE.column, "n"])
    sized = {
        "theirs": col("theirs", "q"),
        "size": sql.over(exp.Sum(this=col("n")), [col("theirs", "q")]),
        "still_ran": sql.over(exp.Max(this=col("recent")), [col("other_name")]),
    }
    rows = sql.select(kept | sized, counts, sql.join(sql.subquery(named, "named"), sql.same("theirs", "q", "named")))
    place = sql.over(exp.DenseRank(), [col("other_name")], [-col("size"), col("their_variant")])
    ranked = sql.select(sql.cols([*kept, "theirs"]) | {"place": place}, rows, where=[col("still_ran") > 0])
    return sql.select(sql.cols([*kept, "theirs"]), ranked, where=[col("place") <= most_variants])


def combinations(parts: Mapping[int, tuple[int, int]], columns: Sequence[str]) -> exp.Query:
    """Each unit's combination in each column. `parts` gives a variant of an experiment its column and what it adds."""
    known = sql.values("parts", ["of_variant", "layout", "part"], [(number, *parts[number]) for number in parts])
    sums = {name: exp.Sum(this=sql.case((col("layout").eq(n), col("part")))) for n, name in enumerate(columns)}
    return sql.select(sums, ELSEWHERE, sql.join(known, col("theirs").eq(col("of_variant"))), by=sql.cols(["unit"]))


def moves(seen: exp.Query, enrolment: Enrolment, dimension: str) -> exp.Query:
    """Units that were exposed more than once: by cell, number of exposures, and first and last value."""
    visits = sql.select({"times": sql.count()}, seen, where=[has_fate(Fate.USED)], by=sql.cols(["id"]))
    keys = {WHOLE.column: col(WHOLE.column), "exposures": sql.least(col("times"), sql.lit(MOST_EXPOSURES))}
    keys |= {"was": value_of(enrolment, dimension)[0], "became": value_of(enrolment, dimension, LAST)[0]}
    own = sql.join(sql.table(UNITS), sql.same("id", "q", UNITS))
    return sql.select({"n": sql.count()}, visits, own, where=[col("times") > 1, *enrolment.stayed()], by=keys)
