"""An exposure log as the stage `seen`."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, excluded, fate_of, is_blank, lacks_id
from twyman.query.relation import As, Field, Relation
from twyman.query.sql import col


def seen(
    log: Relation,
    fields: Mapping[str, Field],
    key: str,
    start: int | None,
    cutoff: int,
    where: sql.Expr | None = None,
    gaps: Sequence[tuple[int, int]] = (),
) -> exp.Query:
    """`fields` holds id, t and variant, perhaps experiment and cluster, what `where` tests, and any to carry along."""
    tests = [
        (lacks_id(col("id"), integer=fields["id"].reading is As.INTEGER), Fate.NO_ID),
        (sql.is_null(col("t")), Fate.NO_TIME),
        (col("t") >= cutoff, Fate.TOO_LATE),
        (is_blank(col("variant")), Fate.NO_VARIANT),
    ]
    if where is not None:
        tests.insert(0, (exp.Not(this=sql.coalesce(where, exp.false())), Fate.FILTERED))
    if "experiment" in fields:
        other = sql.folded(sql.coalesce(col("experiment"), "")).neq(sql.folded(sql.lit(key)))
        tests.insert(0, (other, Fate.OTHER_EXPERIMENT))
    if start is not None:
        tests.append((col("t") < start, Fate.TOO_EARLY))
    tests += excluded(col("t"), gaps)
    if "cluster" in fields:  # NA may well be a region
        is_named = sql.folded(sql.coalesce(col("cluster"), "")).eq("na")
        tests.append((sql.all_of([lacks_id(col("cluster")), exp.Not(this=exp.Paren(this=is_named))]), Fate.NO_CLUSTER))
    carried = sql.cols(name for name in fields if name != "experiment")
    return sql.select({"fate": fate_of(*tests)} | carried, sql.subquery(log.read(fields), "log"))


def experiments(log: Relation, experiment: Field) -> exp.Query:
    """Some of the experiment keys in the log."""
    rows = sql.subquery(log.read({"experiment": experiment}), "log")
    named = sql.select({}, rows, where=[sql.not_null(col("experiment"))], by=sql.cols(["experiment"]))
    return named.order_by(col("experiment"), copy=False).limit(1000)
