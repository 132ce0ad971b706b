"""The conditions that pick a run's own rows from an exposure log."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlglot import exp

from twyman.query import sql
from twyman.store.runs import Run


def own_exposures(runs: Mapping[str, Run], zone: ZoneInfo, warming: str | None) -> sql.Expr:
    """An exposure without a version is told from an earlier run's by its time."""
    cases = []
    for key, run in runs.items():
        own: sql.Expr = sql.coalesce(sql.col("version"), run.served.version).eq(run.served.version)
        if run.served.version > 1:
            own = own.and_(sql.not_null(sql.col("version")).or_(sql.col("timestamp") >= _local(run.started_at, zone)))
        own = sql.all_of([own, *before_aborts(run, zone, "variant", "timestamp")])
        cases.append((sql.col("experiment").eq(sql.lit(key)), own))
    measured: sql.Expr = exp.not_(sql.coalesce(sql.col("warm_up"), exp.false()))
    if warming:
        measured = measured.or_(sql.col("experiment").eq(sql.lit(warming)))
    return measured.and_(sql.coalesce(sql.case(*cases), exp.true())) if cases else measured


def before_aborts(run: Run, zone: ZoneInfo, variant: str, time: str) -> Iterator[sql.Expr]:
    """An SDK serves an aborted treatment until it next polls, and those exposures would look like a mismatch."""
    for each in run.course.aborts:
        is_other = sql.coalesce(sql.col(variant), "").neq(sql.lit(str(each.variant)))
        yield is_other.or_(sql.col(time) < _local(each.time, zone))


def _local(moment: datetime, zone: ZoneInfo) -> sql.Expr:
    return exp.cast(sql.lit(f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S.%f}"), "timestamp")
