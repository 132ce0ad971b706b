"""The spec that analyses one run: its frozen plan, its own times, and only its own exposures."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from twyman.query import sql
from twyman.service import documents, frozen
from twyman.service.as_run import as_run, with_gaps
from twyman.service.documents import FILE, Document, without
from twyman.service.run_filter import before_aborts, own_exposures
from twyman.service.workspace import Workspace
from twyman.spec.designs.groups import Grouped
from twyman.spec.project import Project
from twyman.spec.serving_rules import testers_of
from twyman.spec.values import Timezone
from twyman.store.events.rows import TOLERATED_SKEW
from twyman.store.runs import Run

# The collector leaves a small skew of clocks alone, so a run's first exposures may be stamped before its start.
HEAD_START = timedelta(seconds=2 * TOLERATED_SKEW)


def run_spec(workspace: Workspace, key: str, run: Run | None, *, of_warm_up: bool = False) -> Document:
    """Without a run, the definition is analysed as it is written: something else assigned the units."""
    runs = {**workspace.runs, key: run} if run else workspace.runs
    relevant = _relevant(workspace, runs, key)
    bodies = {item: body for item, body in workspace.bodies.items() if item[0] != "experiments" or item[1] in relevant}
    document = documents.put_together(bodies, settings_of=key)
    plan = run.definition["experiments"][key] if run else document["experiments"][key]
    for each in (plan.get("replicates"), key):
        if each in runs and each in document["experiments"]:
            document = frozen.overlay(document, runs[each].definition)

    # These keys only serve, and today's may not fit an earlier run.
    document["experiments"] = {
        name: without(body, "overrides", "holdout") for name, body in document["experiments"].items()
    }
    document.pop("flags", None)
    if testers := testers_of(workspace.project.experiments, key):  # a browser enrols them, and only their ids matter
        document["experiments"][key]["overrides"] = dict.fromkeys(testers, plan["control"])

    exposures, log = document.get("exposures", {}), outside_exposures(workspace, key)
    runs = {name: runs[name] for name in document["experiments"] if name in runs}
    runs = {name: each for name, each in runs.items() if outside_exposures(workspace, name) == log}
    if log:  # an experiment's own dates describe those logs
        runs = {name: each for name, each in runs.items() if not document["experiments"][name].get("start")}
    for name, each in runs.items():
        body = as_run(document["experiments"][name], each, HEAD_START)
        if "design" in body and isinstance(Project.model_validate(each.definition).experiments[name].design, Grouped):
            body = _as_drawn(body, document["experiments"][name]["variants"], each)
        is_analysed = name in (key, plan.get("replicates"))
        document["experiments"][name] = with_gaps(body, each, HEAD_START) if is_analysed else body

    zone = ZoneInfo(TypeAdapter(Timezone).validate_python(document.get("timezone", "UTC")))
    if not log:
        tests = [own_exposures(runs, zone, key if of_warm_up else None)]
    else:
        columns = exposures.get("variant", "variant"), exposures.get("time", "timestamp")
        tests = list(before_aborts(runs[key], zone, *columns)) if key in runs else []
    if tests:
        own = sql.all_of(tests).sql("duckdb")
        document["exposures"] = exposures | {
            "where": f"{own} AND ({given}\n)" if (given := exposures.get("where")) else own
        }
    return documents.copied(document)


def _as_drawn(body: Document, variants: Document, run: Run) -> Document:
    """A replay needs the run's salt and every variant's buckets, even of one that was aborted before the start."""
    body = body | {"salt": run.served.salt}
    if len(body["variants"]) == len(variants):
        return body
    at_once = datetime.fromisoformat(body["start"]) + timedelta.resolution
    phases = [{"start": at_once.isoformat(), "weights": body["variants"]}, *body.get("phases", ())]
    return body | {"variants": variants, "phases": phases}


def _relevant(workspace: Workspace, runs: Mapping[str, Run], key: str) -> set[str]:
    """Those that ran beside it, and any that they name. The rest would only make each analysis slower."""
    own = runs.get(key)
    found = [key] + [
        name
        for name, each in runs.items()
        if not (own and each.ended_at and each.ended_at < own.started_at - HEAD_START)
    ]
    for name in found:  # which grows meanwhile
        plans = [workspace.bodies.get(("experiments", name), {})]
        plans += [runs[name].definition["experiments"][name]] if name in runs else []
        named = {str(plan[link]) for plan in plans for link in ("replicates", "holdout_of") if plan.get(link)}
        found += [each for each in named if each not in found]
    return set(found)


def outside_exposures(workspace: Workspace, key: str) -> str | None:
    exposures = workspace.bodies["experiments", key][FILE].get("exposures", {})
    return next((str(exposures[name]) for name in ("path", "table", "query") if exposures.get(name)), None)
