"""A metric's daily totals beside those of its system of record."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from sqlglot import exp

from twyman.analysis.logs import Logs
from twyman.analysis.probes import ratios
from twyman.analysis.probes.dates import wall_clock
from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.timeline import instant, moment
from twyman.checks.reconciliation import Books, Totals
from twyman.errors import InputError
from twyman.query import dates, losses, records, sql
from twyman.query.dates import Span
from twyman.query.expression import Reader
from twyman.query.formula import MICROSECOND, Formula
from twyman.query.relation import As, Field, Relation, lookup
from twyman.query.units import DAY
from twyman.query.wall_clock import WallClock
from twyman.spec.records import Record

_HOUR = DAY // 24
_EDGE = 2 * DAY  # more than a day on any wall clock


@dataclass(frozen=True)
class _Day:
    total: float = 0
    squares: float = 0
    first_time: int = 0
    last_time: int = 0


def books(lab: Lab, request: Totals) -> Books | None:
    scanned, formula = lab.scanned, lab.compiled[request.metric]
    assert scanned is not None
    assert isinstance(formula, Formula)
    logs, clock, wall = scanned.logs, scanned.clock, wall_clock(scanned)
    [measure], record = formula.measures, logs.spec.project.metrics[request.metric].record
    assert record is not None
    assert measure.selection is not None
    log = records.logged(scanned.sources[measure.selection.source].stage, measure)
    if record.total is not None:
        found = lab.job.engine.fetch(records.between(log, clock.start, clock.cutoff))
        return Books("the declared total", (), found["total"], np.array([record.total]), found["squares"])

    relation, fields, rows = _rows(
        logs, request.metric, record, span := Span(clock.start - _EDGE, clock.cutoff + _EDGE)
    )
    label, source = relation.label, measure.selection.source
    scan, read = logs.scans[source], Span(clock.start, clock.cutoff)
    ours = _beyond(lab, scan.reader.relation, logs.source_keys(source), "t", read) | _by_day(lab, log, wall)
    theirs = _beyond(lab, relation, fields, "event_time", span) | _by_day(lab, rows, wall)
    days = sorted(_whole_days(scanned, source, wall) & _covered(ours, theirs))
    if not days:
        return None
    logged, recorded = ([side.get(day, _Day()) for day in days] for side in (ours, theirs))
    found_books = Books(
        label,
        [moment(day * DAY).date() for day in days],
        np.array([each.total for each in logged], float),
        np.array([each.total for each in recorded], float),
        np.array([each.squares for each in logged], float),
    )
    if not record.unit:
        return found_books
    on_days = sql.among(wall.day(sql.col("event_time")), days)
    of_units = losses.of_units(rows, logs.directory, [on_days.copy()])
    return replace(found_books, by_arm=ratios.compared(lab, losses.side_by_side(records.sides(log, of_units, on_days))))


def _rows(logs: Logs, metric: str, record: Record, span: Span) -> tuple[Relation, dict[str, Field], exp.Query]:
    path, time = ("metrics", metric, "record"), record.time
    if record.source:
        source, scan = logs.spec.project.sources[record.source], logs.scans.get(record.source)
        relation = scan.reader.relation if scan else logs.attach(("sources", record.source), source)
        time = time or source.time
    else:
        relation = logs.attach((*path, ""), record)  # a frame is looked up by the last key, and none is meant
    time = time or next((each for each in ("timestamp", "date", "day") if lookup(relation, each)), "timestamp")
    fields = {"event_time": Field(logs.column(relation, path, "time", time).name, As.INSTANT)}
    if record.unit:
        fields["id"] = Field(logs.column(relation, path, "unit", record.unit).name, As.TEXT)
    reader, trees = Reader(relation), {}
    for key, text, read in (("where", record.where, reader.condition), ("value", record.value, reader.number)):
        try:
            trees[key] = read(text) if text and text.strip() else None
        except InputError as error:
            raise logs.spec.error((*path, key), str(error)) from None
    fields |= {name: field for field, name in reader.names.items()}
    rows = dates.during(relation, fields, span, "event_time")
    return relation, fields, records.recorded(rows, trees["where"], trees["value"], has_ids=bool(record.unit))


def _beyond(lab: Lab, relation: Relation, fields: dict[str, Field], time: str, span: Span) -> dict[int, _Day]:
    """An empty day on each side where the rows go on past the span that is read, so that its edge is not theirs."""
    assert span.start is not None
    assert span.end is not None
    sides = {(span.start - _EDGE) // DAY: Span(end=span.start), (span.end + _EDGE) // DAY: Span(span.end)}
    any_row = {
        day: sql.select(sql.cols([time]), dates.during(relation, fields, side, time)) for day, side in sides.items()
    }
    return {day: _Day() for day, query in any_row.items() if len(lab.job.engine.fetch(query.limit(1))[time])}


def _by_day(lab: Lab, rows: exp.Query, wall: WallClock) -> dict[int, _Day]:
    found = lab.job.engine.fetch(records.by_day(rows.copy(), wall))
    columns = (found[name].tolist() for name in ("of_day", "total", "squares", "first_time", "last_time"))
    days = {day: _Day(*figures) for day, *figures in zip(*columns, strict=True)}
    # An export may stamp each date with its midnight in UTC, which is the day before further west.
    if all(each.first_time == each.last_time and not each.first_time % DAY for each in days.values()):
        return {each.first_time // DAY: each for each in days.values()}
    return days


def _whole_days(scanned: Scanned, source: str, wall: WallClock) -> set[int]:
    """Those of the experiment whose rows have all arrived, without any that an exclusion touches."""
    clock, lag = scanned.clock, scanned.logs.spec.project.sources[source].lag
    end = min(clock.cutoff, instant(datetime.now(UTC), "UTC") - lag // MICROSECOND)
    excluded = {day for start, stop in clock.gaps for day in range(wall.day_of(start), wall.day_of(stop - 1) + 1)}
    return set(range(wall.day_of(clock.start - 1) + 1, wall.day_of(end))) - excluded


def _covered(ours: dict[int, _Day], theirs: dict[int, _Day]) -> set[int]:
    """The days that both span, without a first or a last that one export cuts through."""
    if not (ours and theirs):
        return set()
    days = set(range(max(min(ours), min(theirs)), min(max(ours), max(theirs)) + 1))
    if all(any(each.first_time < each.last_time for each in side.values()) for side in (ours, theirs)):
        for one, other in ((ours, theirs), (theirs, ours)):
            first, last = min(one), max(one)
            if first in other and one[first].first_time > other[first].first_time + _HOUR:
                days.discard(first)
            if last in other and one[last].last_time < other[last].last_time - _HOUR:
                days.discard(last)
    return days
