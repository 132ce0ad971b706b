"""Lost events by arm: from sequence numbers, from server twins, and from the clients' own reports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from sqlglot import exp

from twyman.analysis.logs import Logs
from twyman.analysis.probes import ratios
from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.probes.spans import retallied
from twyman.checks.telemetry_loss import Gauge, Loss, Losses
from twyman.query import losses, sql
from twyman.query.fates import lacks_id
from twyman.query.formula import Filter, Formula, QuantileOf, Term
from twyman.query.kinds import conversion, count
from twyman.query.relation import As, Column, Field, Holds, Relation, lookup
from twyman.query.sql import col

_SEQUENCE_NAMES = product(("", "client_", "event_"), ("sequence", "seq"), ("", "_number", "_num", "_no"))
COUNTER_NAMES = {"sequence": tuple(map("".join, _SEQUENCE_NAMES)), "stream": ("stream",)}
_MOST_LOSS = 0.5  # in the best arm. Beyond it, the column is something other than a counter


def prepare(logs: Logs) -> None:
    """Has the one scan of each source keep its counter."""
    for name in logs.scans:
        _counter(logs, name)


def measure(lab: Lab, _: Loss) -> Losses | None:
    if lab.scanned is None or not lab.compiled:
        return None
    logs = lab.scanned.logs
    gauges, not_counters = [], []
    for name in logs.scans:
        if (counter := _counter(logs, name)) and (gauge := _gaps(lab, lab.scanned, name, *counter)):
            found = gauge.comparison.adjusted
            if (np.fmin(found.control, found.treatment) < _MOST_LOSS).any():
                gauges.append(gauge)
            elif logs.spec.project.sources[name].sequence:
                not_counters.append(gauge.name)
    reported, unattributed = _drops(lab, lab.scanned)
    return Losses((*gauges, *_twins(lab, logs), *reported), unattributed, tuple(not_counters))


def _counter(logs: Logs, name: str) -> tuple[sql.Expr, str | None] | None:
    """A labelled event's sequence number, and the column of its stream."""
    source, scan, path = logs.spec.project.sources[name], logs.scans[name], ("sources", name)
    relation = scan.reader.relation
    sequence, stream = (
        logs.column(relation, path, key, declared) if declared else _by_usual_name(relation, key)
        for key, declared in (("sequence", source.sequence), ("stream", source.stream))
    )
    if source.stream and sequence is None:
        raise logs.spec.error((*path, "stream"), "this says what `sequence` counts within. Name that column too.")
    if sequence is None or not logs.uses(name, logs.compiled):
        return None
    if not source.sequence and sequence.holds not in (Holds.INTEGER, Holds.NUMBER, Holds.TEXT):
        return None
    # As text, so that a column which nobody declared cannot stop the analysis with an unreadable cell.
    number = losses.number(scan.anything(sequence.name), is_text=sequence.holds is not Holds.INTEGER)
    return number, scan.anything(stream.name) if stream and stream.holds is not Holds.OTHER else None


def _by_usual_name(relation: Relation, key: str) -> Column | None:
    return next(filter(None, (lookup(relation, name) for name in COUNTER_NAMES[key])), None)


def _gaps(lab: Lab, scanned: Scanned, name: str, sequence: sql.Expr, stream: str | None) -> Gauge | None:
    scan, stage = scanned.logs.scans[name], scanned.sources[name].stage
    codes = [each.name for each in scan.lookups.values()]
    kinds = lab.job.engine.fetch(losses.numbered_kinds(stage, sequence.copy(), codes))
    numbered = Filter(tuple((each, frozenset(kinds[each].tolist())) for each in codes))
    if not (spoils := _built_on(scanned.logs, name, [numbered])) or not kinds["n"].sum():
        return None
    by_unit = losses.gaps(stage, sequence, stream, [start for start, _ in scanned.clock.gaps])
    return Gauge("sequence", scan.reader.relation.label, ratios.compared(lab, by_unit), spoils)


def _built_on(logs: Logs, source: str, filters: Sequence[Filter]) -> tuple[str, ...]:
    """The metrics that can count an event of this source which meets one of these filters."""
    return tuple(
        name
        for name in logs.compiled
        if any(
            all(passing for _, passing in (selection.filter & each).codes)
            for selection, _ in logs.uses(source, [name])
            for each in filters
        )
    )


def _twins(lab: Lab, logs: Logs) -> Iterator[Gauge]:
    declared = logs.spec.project.metrics.items()
    twins = {name: each.twin for name, each in declared if each.twin and {name, each.twin} <= lab.compiled.keys()}
    formulas = {name: Formula(_events(lab.compiled[name]), _events(lab.compiled[twins[name]])) for name in twins}
    for name, moments in (lab.summarise(formulas) if twins else {}).items():
        spoils = [
            metric
            for source in logs.scans
            for metric in _built_on(logs, source, [each.filter for each, _ in logs.uses(source, [name])])
            if metric != twins[name]
        ]
        yield Gauge("twin", name, moments.compared(), tuple(dict.fromkeys([name, *spoils])), twins[name])


def _events(compiled: Formula | QuantileOf) -> tuple[Term, ...]:
    """A total that falls in step with loss. A conversion survives the loss of all but one of its events."""
    assert isinstance(compiled, Formula), "the spec admits only additive twins"
    return tuple(replace(term, cap="auto") for term in retallied(compiled.numerator, conversion.tally, count.tally))


def _drops(lab: Lab, scanned: Scanned) -> tuple[list[Gauge], int]:
    logs, clock, path = scanned.logs, scanned.clock, ("drops",)
    if (declared := logs.spec.project.drops) is None:
        return [], 0
    relation = logs.attach(path, declared)
    fields = {"event_time": Field(logs.column(relation, path, "time", declared.time).name, As.INSTANT)}
    for key, name, reading in (("unit", "id", As.TEXT), ("count", "amount", As.NUMBER)):
        if key in declared.model_fields_set or lookup(relation, getattr(declared, key)):
            fields[name] = Field(logs.column(relation, path, key, getattr(declared, key)).name, reading)
    time = col("event_time")
    one = sql.cast(sql.lit(1), "double")  # a report with no count still tells of a loss
    columns = {
        "event_time": time,
        "id": col("id") if "id" in fields else sql.cast(exp.Null(), "text"),
        "amount": sql.coalesce(sql.finite(col("amount")), one) if "amount" in fields else one,
    }
    during: list[sql.Expr] = [time >= clock.start, time < clock.cutoff]
    during += [sql.any_of([time < start, time >= end]) for start, end in clock.gaps]
    reports = sql.select(columns, sql.subquery(relation.read(fields), "log"), where=during)
    positive = col("amount") > 0
    lost = {"n": sql.coalesce(exp.Sum(this=col("amount")), 0)}
    unattributed = lab.job.engine.fetch(sql.select(lost, reports.copy(), where=[positive, lacks_id(col("id"))]))["n"][0]
    stages = [scanned.sources[name].stage for name in logs.scans]
    by_unit = losses.dropped(losses.of_units(reports, logs.directory, [positive.copy()]), stages)
    return [Gauge("drops", relation.label, ratios.compared(lab, by_unit), tuple(lab.compiled))], round(unattributed)
