"""Past events as the exposures of a pretend experiment. `visits` has the columns id and t, and perhaps cluster."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import fate_of, is_blank, lacks_id
from twyman.query.relation import As, Field, Relation
from twyman.query.sql import col
from twyman.query.units import DAY, UNITS

ARMS = ("control", "treatment")
# An odd cycle makes the arms 6 to 5. Equal arms would hide the metric's skewness, which cancels between them.
_CYCLE = 11


def visits(logs: Sequence[tuple[Relation, Mapping[str, Field]]]) -> exp.Query:
    """The events of these logs that have a unit and a time."""
    parts: list[exp.Query] = []
    for log, keys in logs:
        usable = [sql.not_null(col("t")), exp.Not(this=lacks_id(col("id"), integer=keys["id"].reading is As.INTEGER))]
        parts.append(sql.select(sql.cols(keys), sql.subquery(log.read(keys), "log"), where=usable))
    return sql.union_all(parts)


def by_day(events: exp.Query, midnight: int) -> exp.Query:
    """The number of events on each day, counted from this instant."""
    day = sql.cast(exp.Floor(this=(col("t") - midnight) / sql.lit(float(DAY))), "int")
    return sql.select({"n": sql.count()}, events, by={"day_number": day})


def seen(events: exp.Query, start: int, cutoff: int) -> exp.Query:
    """Each unit at its first event in the period. Arms alternate, so that the same logs give the same plan."""
    during = [col("t") >= start, col("t") < cutoff]
    firsts = sql.select({"t": exp.Min(this=col("t"))}, events, where=during, by=sql.cols(["id"]))
    place = sql.over(exp.RowNumber(), order=[col("id")])
    variant = sql.case(((place % _CYCLE % 2).eq(0), ARMS[0]), otherwise=ARMS[1])
    return sql.select({"fate": fate_of(), **sql.cols(["id", "t"]), "variant": variant}, firsts)


def seen_in_clusters(
    events: exp.Query, start: int, cutoff: int, listed: Sequence[str], controls: Sequence[str] = ()
) -> exp.Query:
    """Each unit in its first event's cluster, of those `listed` or else all. Arms follow `controls`, or alternate."""
    during = [col("t") >= start, col("t") < cutoff, exp.Not(this=exp.Paren(this=is_blank(col("cluster"))))]
    names = ["id", "t", "cluster"]
    place = sql.over(exp.RowNumber(), [col("id")], [col("t"), col("cluster")])
    ranked = sql.select(sql.cols(names) | {"place": place}, events, where=during)
    tests = [col("place").eq(1), *([sql.among(col("cluster"), listed)] if listed else [])]
    is_even = (sql.over(exp.DenseRank(), order=[col("cluster")]) % 2).eq(0)
    variant = sql.case((sql.among(col("cluster"), controls) if controls else is_even, ARMS[0]), otherwise=ARMS[1])
    return sql.select({"fate": fate_of(), **sql.cols(names), "variant": variant}, ranked, where=tests)


def cluster_sizes() -> exp.Query:
    """One row: the number of clusters, and the mean and the variance of their units."""
    sizes = sql.select({"n": sql.cast(sql.count(), "double")}, UNITS, by=sql.cols(["cluster"]))
    columns = {"clusters": sql.count(), "mean_size": exp.Avg(this=col("n")), "spread": exp.VariancePop(this=col("n"))}
    return sql.select(columns, sizes)
