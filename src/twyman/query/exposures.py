"""An exposure log as the stage `seen`."""

from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.dates import Span, during
from twyman.query.fates import Fate, excluded, fate_of, is_blank, lacks_id
from twyman.query.relation import As, Field, Relation
from twyman.query.sql import col


def seen(
    rows: exp.Query,
    fields: Mapping[str, Field],
    start: int | None,
    cutoff: int,
    where: sql.Expr | None = None,
    gaps: Sequence[tuple[int, int]] = (),
) -> exp.Query:
    """Of one experiment. `fields` holds id, t and variant, perhaps cluster, what `where` tests, and any to carry."""
    tests = [
        (lacks_id(col("id"), integer=fields["id"].reading is As.INTEGER), Fate.NO_ID),
        (sql.is_null(col("t")), Fate.NO_TIME),
        (col("t") >= cutoff, Fate.TOO_LATE),
        (is_blank(col("variant")), Fate.NO_VARIANT),
    ]
    if where is not None:
        tests.insert(0, (exp.Not(this=sql.coalesce(where, exp.false())), Fate.FILTERED))
    if start is not None:
        tests.append((col("t") < start, Fate.TOO_EARLY))
    tests += excluded(col("t"), gaps)
    if "cluster" in fields:  # NA may well be a region
        is_named = sql.folded(sql.coalesce(col("cluster"), "")).eq("na")
        tests.append((sql.all_of([lacks_id(col("cluster")), exp.Not(this=exp.Paren(this=is_named))]), Fate.NO_CLUSTER))
    carried = sql.cols(name for name in fields if name != "experiment")
    return sql.select({"fate": fate_of(*tests)} | carried, sql.subquery(rows, "log"))


def of(log: Relation, fields: Mapping[str, Field], spellings: Iterable[str] | None) -> exp.Query:
    """The rows of some experiments, or all. A test for exact spellings reaches a store's statistics and indexes."""
    if spellings is None:
        return log.read(fields)
    test = sql.among(col("experiment"), spelt) if (spelt := sorted(spellings)) else exp.false()
    return sql.select(sql.cols(fields), sql.subquery(log.read(fields), "spelt"), where=[test])


def tally(log: Relation, fields: Mapping[str, Field]) -> exp.Query:
    return sql.select({"n": sql.count()}, log.read(fields), by=sql.cols(["experiment"]))


def spellings(tallied: str, keys: Iterable[str]) -> exp.Query:
    """The rows under each spelling of these keys, and under NULL those of all other experiments."""
    is_own = sql.among(sql.folded(col("experiment")), [sql.folded(sql.lit(key)) for key in keys])
    total = sql.cast(exp.Sum(this=col("n")), "bigint")
    return sql.select({"n": total}, tallied, by={"experiment": sql.case((is_own, col("experiment")))})


def unnamed(tallied: str) -> exp.Query:
    """How many rows name no experiment."""
    total = sql.cast(sql.coalesce(exp.Sum(this=col("n")), 0), "bigint")
    return sql.select({"n": total}, tallied, where=[is_blank(col("experiment"))])


def running(tallied: str, log: Relation, fields: Mapping[str, Field], span: Span) -> exp.Query:
    """Every spelling of the experiments with a row in the span."""
    met = sql.select({}, during(log, fields, span), by={"met": col("experiment")})
    alike = sql.join(sql.subquery(met, "m"), exp.Trim(this=col("experiment")).eq(exp.Trim(this=col("met"))))
    return sql.select({}, tallied, alike, by=sql.cols(["experiment"]))


def experiments(log: Relation, experiment: Field) -> exp.Query:
    """Some of the experiment keys in the log."""
    rows = sql.subquery(log.read({"experiment": experiment}), "log")
    named = sql.select({}, rows, where=[sql.not_null(col("experiment"))], by=sql.cols(["experiment"]))
    return named.order_by(col("experiment"), copy=False).limit(1000)
