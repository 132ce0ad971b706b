"""Scans one event log, and accounts for its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, time
from zoneinfo import ZoneInfo

from sqlglot import exp

from twyman.analysis.cohort import by_fate
from twyman.analysis.commons import PooledEvents
from twyman.analysis.logs import Logs
from twyman.analysis.timeline import moment
from twyman.checks.evidence import Ledger, Matching
from twyman.engines import Engine
from twyman.engines.base import Columns, EngineError, Reads
from twyman.errors import InputError
from twyman.query import commons, dates, events, spellings, sql, units
from twyman.query.dates import Span
from twyman.query.events import Clock, Labelled
from twyman.query.fates import Fate
from twyman.query.formula import Selection
from twyman.query.relation import As, Field
from twyman.query.scan import Scan
from twyman.wording import counted

VAST_ROWS = 120_000_000  # labelled, they would take half of the least default memory

_UNDATED = (
    "only a date, on the day of the unit's exposure, which may be before it or after (give the events times, or the "
    "exposures only dates)"
)


@dataclass(frozen=True)
class Scanned:
    labelled: Labelled
    ledger: Ledger
    matching: Matching
    notes: tuple[str, ...]


def scan_source(logs: Logs, source: str, stage: str, clock: Clock) -> Scanned:
    engine, scan, keys = logs.job.engine, logs.scans[source], logs.source_keys(source)
    wanted = set(logs.uses(source, logs.compiled))
    pool = logs.pool
    pooled = pool.events(scan, keys, clock.span) if pool else None
    # Most of a shared scan is other experiments' events. Only a reconciliation needs more of them than their number.
    is_reconciled = any(each.record for name, each in logs.spec.project.metrics.items() if name in logs.compiled)
    strangers = not (pooled and pool and pool.people) or is_reconciled
    # Outside the `try`, since a text file's own errors already name their place.
    every = events.read(scan, keys, clock.span)
    rows = dates.during(scan.reader.relation, keys | scan.fields, Span(clock.start, clock.cutoff))
    try:
        has_only_dates = _has_only_dates(engine, every, logs.spec.project.timezone)
        ages = has_only_dates or any(selection.horizon for selection, _ in wanted)
        reads = reads_of(engine, every) if _unread(logs, source, clock)["total"] >= VAST_ROWS else "often"
        engine.stage(stage, _labelled(logs, source, clock, pooled, ages=ages, strangers=strangers), reads)
    except EngineError:
        raise
    except InputError as error:
        cure = "Check that the file is whole, and that each `where` and `value` over it suits its columns' types."
        raise InputError(f"{scan.reader.relation.label}: {str(error).rstrip('.')}. {cure}") from None
    numbers = scan.numbers.values()
    tests = {name: sql.is_null(sql.col(name)) for name in numbers} | {"odd": sql.col("odd")}
    tests["undated"] = events.on_day_of_exposure() if has_only_dates else exp.false()
    tests["started"] = exp.false() if strangers else sql.col("event_time") >= clock.start
    found = engine.fetch(units.ledger(stage, {name: sql.count_if(test) for name, test in tests.items()}))
    fates = by_fate(found)
    if shared := pooled.stage if pooled and not strangers else None:
        fates |= _left_out(engine.fetch(events.unclaimed(shared, keys, clock)), by_fate(found, "started"))
    odd = 0
    if found["odd"].any():
        filters = {each.filter for each, value in wanted if each.filter.reads_numbers or value in numbers}
        odd = int(engine.fetch(events.odd_rows(stage, filters))["n"][0])
    flaws = {"a value that is NaN or infinite": odd, _UNDATED: int(found["undated"].sum())}
    described = tuple(f"{count:,} with {flaw}" for flaw, count in flaws.items() if count)
    ledger = Ledger(
        scan.reader.relation.label, _with_unread(logs, source, fates, clock), sum(flaws.values()), described
    )
    counting, shares = ledger.count(Fate.USED, Fate.HISTORY), _shares(engine, stage, scan)
    has_history = ledger.count(Fate.HISTORY) > 0
    labelled = Labelled(stage, counting, has_history, clock.cutoff, shares, clock.span, engine.is_distributed, shared)
    notes = tuple(_blanks(engine, stage, scan, wanted, [name for name in numbers if found[name].any()]))
    return Scanned(labelled, ledger, _matching(engine, ledger, rows, keys["id"], clock, pooled), notes)


def _labelled(
    logs: Logs, source: str, clock: Clock, pooled: PooledEvents | None, *, ages: bool, strangers: bool
) -> exp.Query:
    scan, keys, pool = logs.scans[source], logs.source_keys(source), logs.pool
    directory: str | exp.Query = logs.directory
    if pooled and pool and pool.people:
        directory = commons.renumbered(logs.directory, ["unit", "t", "earliest"], pool.people)
        keys["id"] = replace(keys["id"], reading=As.INTEGER)
    stage = pooled.stage if pooled else None
    return events.labelled(scan, keys, clock, directory, ages=ages, stage=stage, strangers=strangers)


def _left_out(unclaimed: Columns, started: Mapping[Fate, int]) -> dict[Fate, int]:
    """The fates that need everyone's events. `started` counts the units' own events from the start on."""
    fates = {Fate[name.upper()]: int(count[0]) for name, count in unclaimed.items()}
    fates[Fate.UNMATCHED] -= sum(count for fate, count in started.items() if fate is not Fate.REPEATED)
    return fates


def reads_of(engine: Engine, rows: exp.Query) -> Reads:
    """How to keep a stage of these events."""
    return "vast" if engine.fetch(sql.select({"n": sql.count()}, rows.copy()))["n"][0] >= VAST_ROWS else "often"


def _unread(logs: Logs, source: str, clock: Clock) -> dict[str, int]:
    scan, keys = logs.scans[source], logs.source_keys(source)
    relation, fields = scan.reader.relation, keys | scan.fields

    def count() -> dict[str, int]:
        if (known := dates.tally(relation, fields, clock.cutoff)) is not None:
            return known
        found = logs.job.engine.fetch(dates.unread(relation, fields, clock.cutoff))
        return dict(zip(found["kind"].tolist(), found["n"].tolist(), strict=True))

    return logs.commons.once(relation, ("unread", keys["t"], clock.cutoff), count)


def _with_unread(logs: Logs, source: str, fates: Mapping[Fate, int], clock: Clock) -> dict[Fate, int]:
    """Rows outside the dates are counted without being read. The early ones are what is left."""
    n = _unread(logs, source, clock)
    every = Counter(fates) + Counter({Fate.NO_TIME: n["untimed"], Fate.TOO_LATE: n["late"]})
    return dict(every + Counter({Fate.TOO_EARLY: n["total"] - every.total()}))


def _shares(engine: Engine, stage: str, scan: Scan) -> dict[str, dict[int, float]]:
    found = {each.name: engine.fetch(events.by_code(stage, each.name)) for each in scan.lookups.values()}
    return {
        name: dict(zip(each["code"].tolist(), each["n"] / each["n"].sum(), strict=True)) for name, each in found.items()
    }


def _has_only_dates(engine: Engine, rows: exp.Query, timezone: str) -> bool:
    if len(engine.fetch(events.timed(rows))["t"]):
        return False
    found = engine.fetch(events.times_of_day(rows.copy()))["t"].tolist()
    return any(all(moment(t).astimezone(zone).time() == time() for t in found) for zone in (UTC, ZoneInfo(timezone)))


def _blanks(
    engine: Engine, stage: str, scan: Scan, wanted: set[tuple[Selection, str | None]], values: Iterable[str]
) -> Iterator[str]:
    """An empty value is usual in a log of mixed events, so it is counted without a warning."""
    for value in values:
        filters = [each.filter for each, taken in wanted if taken == value]
        if count := int(engine.fetch(events.blank_rows(stage, value, filters))["n"][0]):
            yield (
                f"In {scan.reader.relation.label}, `{scan.text_of(value)}` is empty on {counted(count, 'event')} that "
                "a metric takes it from. They add nothing to that metric."
            )


def _matching(
    engine: Engine, ledger: Ledger, rows: exp.Query, unit: Field, clock: Clock, pooled: PooledEvents | None
) -> Matching:
    matched, unmatched = ledger.count(Fate.USED, Fate.BEFORE_EXPOSURE), ledger.count(Fate.UNMATCHED)
    integer = unit.reading is As.INTEGER
    if unmatched and not integer and (pooled is None or pooled.has_lookalikes):
        found = engine.fetch(spellings.near_misses(rows, clock))
        if len(found["n"]):
            return Matching(ledger.name, matched, unmatched, int(found["n"][0]), (found["theirs"][0], found["ours"][0]))
    if unmatched and not matched:
        found = engine.fetch(spellings.examples(rows, clock, integer=integer))
        return Matching(ledger.name, matched, unmatched, 0, (str(found["theirs"][0]), str(found["ours"][0])))
    return Matching(ledger.name, matched, unmatched)
