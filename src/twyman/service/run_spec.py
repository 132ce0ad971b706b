"""The spec that analyses one run: its frozen plan, its own times, and only its own exposures."""

from collections.abc import Mapping
from datetime import timedelta
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter
from sqlglot import exp

from twyman.query import sql
from twyman.service import documents, frozen
from twyman.service.documents import FILE, Document, without
from twyman.service.workspace import Workspace
from twyman.spec.values import Timezone
from twyman.store.events.rows import TOLERATED_SKEW
from twyman.store.runs import Run

# The collector leaves a small skew of clocks alone, so a run's first exposures may be stamped before its start.
HEAD_START = timedelta(seconds=2 * TOLERATED_SKEW)


def run_spec(workspace: Workspace, key: str, run: Run | None) -> Document:
    """Without a run, the definition is analysed as it is written: something else assigned the units."""
    runs = {**workspace.runs, key: run} if run else workspace.runs
    document = documents.put_together(workspace.bodies, settings_of=key)
    plan = run.definition["experiments"][key] if run else document["experiments"][key]
    for each in (plan.get("replicates"), key):
        if each in runs and each in document["experiments"]:
            document = frozen.overlay(document, runs[each].definition)

    # These keys only serve, and today's may not fit an earlier run.
    document["experiments"] = {
        name: without(body, "overrides", "holdout") for name, body in document["experiments"].items()
    }
    document.pop("flags", None)

    def log_of(name: str) -> object:
        return workspace.bodies["experiments", name][FILE].get("exposures", {}).get("path")

    exposures = document.get("exposures", {})
    runs = {name: runs[name] for name in document["experiments"] if name in runs and log_of(name) == log_of(key)}
    for name, each in runs.items():
        document["experiments"][name] = _timed(document["experiments"][name], each, is_outside="path" in exposures)
    if "path" not in exposures:
        zone = ZoneInfo(TypeAdapter(Timezone).validate_python(document.get("timezone", "UTC")))
        own = _own_exposures(runs, zone).sql("duckdb")
        document["exposures"] = exposures | {
            "where": f"{own} AND ({given}\n)" if (given := exposures.get("where")) else own
        }
    return documents.copied(document)


def _timed(body: Document, run: Run, *, is_outside: bool) -> Document:
    if is_outside and body.get("start"):  # its own dates describe those logs
        return body
    times = {"start": run.started_at - HEAD_START, "end": run.ended_at}
    return without(body, *frozen.TIMES) | {name: moment.isoformat() for name, moment in times.items() if moment}


def _own_exposures(runs: Mapping[str, Run], zone: ZoneInfo) -> sql.Expr:
    """An exposure without a version is told from an earlier run's by its time."""
    cases = []
    for key, run in runs.items():
        own: sql.Expr = sql.coalesce(sql.col("version"), run.served.version).eq(run.served.version)
        if run.served.version > 1:
            start = exp.cast(sql.lit(f"{run.started_at.astimezone(zone):%Y-%m-%d %H:%M:%S.%f}"), "timestamp")
            own = own.and_(sql.not_null(sql.col("version")).or_(sql.col("timestamp") >= start))
        cases.append((sql.col("experiment").eq(sql.lit(key)), own))
    measured = exp.not_(sql.coalesce(sql.col("warm_up"), exp.false()))
    return measured.and_(sql.coalesce(sql.case(*cases), exp.true())) if cases else measured
