"""The units of an exposure log, and the times between which their events count."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from twyman.analysis import cohort, randomised
from twyman.analysis.census import count, held_to, stage_units
from twyman.analysis.exclusions import Exclusions
from twyman.analysis.logs import Logs
from twyman.analysis.timeline import instant, spoken
from twyman.analysis.timetable import held_to_schedule
from twyman.checks.census import Census
from twyman.checks.evidence import Ledger
from twyman.errors import InputError, suggest
from twyman.query import blocks, cells, dates, exposures, sql, units
from twyman.query.dates import Span
from twyman.query.events import Clock
from twyman.query.expression import Reader
from twyman.query.fates import REASONS, Fate
from twyman.query.formula import MICROSECOND
from twyman.query.relation import Column, Field, Holds
from twyman.query.units import DAY, SEEN, Enrolment
from twyman.wording import counted, listed


@dataclass(frozen=True)
class Cohort:
    enrolment: Enrolment
    census: Census
    ledger: Ledger
    clock: Clock
    last_exposure: int
    exclusions: Exclusions
    notes: tuple[str, ...]


def enrol(logs: Logs, cutoff: int, *, only_mixed: bool = False) -> Cohort:
    """Stage the units. A sequential plan may move the cut-off earlier.

    Of a network design these are the units of its whole clusters or, with `only_mixed`, those of the others.
    """
    logs.job.progress(f"Reading {logs.exposures.label}")
    engine, plan, zone = logs.job.engine, logs.plan, logs.spec.project.timezone
    start = instant(plan.start, zone) if plan.start else None
    exclusions = Exclusions(logs)
    attributes, fields = _attributes(logs), seen_fields(logs)
    rows, others = logs.own_exposures(fields)
    seen = exposures.seen(rows, fields, start, cutoff, exposure_condition(logs)[0], exclusions.gaps)
    seen = blocks.seen(seen, logs.switchback) if logs.switchback else seen
    engine.stage(SEEN, seen, reads="often" if others else "once")  # so that the others are passed over only once
    span = {"first_time": exp.Min(this=sql.col("t")), "last_time": exp.Max(this=sql.col("t"))}
    found = engine.fetch(units.ledger(SEEN, span))
    ledger = _ledger(logs, cohort.by_fate(found), others)
    if not ledger.count(Fate.USED):
        raise _no_exposures(logs, ledger, start, cutoff)
    first, last = (cohort.by_fate(found, column)[Fate.USED] for column in span)
    start = first if start is None else start

    clustered = ("cluster" in fields and not only_mixed) or logs.switchback is not None
    enrolment = Enrolment(
        arms=plan.arms,
        layouts=cells.arrange(attributes.dimensions(engine), len(plan.weights) * len(plan.arms), crossed=not clustered),
        origin=first,
        phase_starts=tuple(instant(phase.start, zone) for phase in plan.phases),
        covariates=attributes.regressors(engine),
        clustered=clustered,
        mixed=randomised.mixed(plan),
        is_dated=True,
    )
    if logs.switchback:
        enrolment = blocks.BlockEnrolment(**vars(enrolment), design=logs.switchback)
    enrolled = stage_units(engine, enrolment, plan.weights, start, has_looks=plan.is_sequential)
    enrolment, census, early = enrolled.enrolment, enrolled.census, enrolled.early
    census = held_to_schedule(logs, held_to(engine, census, randomised.assigned(plan)))
    if removals := exclusions.apply(enrolment):
        census = count(engine, enrolment, replace(census, removals=removals), start)
    engine.drop(SEEN)
    if plan.is_sequential:
        cutoff = _planned_cutoff(logs, start, last, cutoff)
    history_start = start if logs.switchback else start - plan.pre_period // MICROSECOND
    clock = Clock(history_start, start, cutoff, plan.is_sequential, early > 0, exclusions.gaps, logs.switchback)
    return Cohort(enrolment, census, ledger, clock, last, exclusions, tuple(_notes(logs, early, last, cutoff)))


def _ledger(logs: Logs, own: dict[Fate, int], others: int) -> Ledger:
    """`others` counts the rows that do not name this experiment."""
    fates, unnamed = Counter(own), 0
    if others:
        tally = logs.commons.tally(logs.exposures, logs.exposure_fields())
        unnamed = int(logs.job.engine.fetch(exposures.unnamed(tally))["n"][0])
    fates[Fate.OTHER_EXPERIMENT] = others - unnamed
    fates[Fate.EVENT if logs.exposures_hold_events else Fate.NO_EXPERIMENT] = unnamed
    # A row that `where` picks is an exposure, and one of those with no variant is a fault.
    if logs.exposures_hold_events and not logs.spec.project.exposures.where:
        fates[Fate.EVENT] += fates.pop(Fate.NO_VARIANT, 0)
    return Ledger(logs.exposures.label, dict(+fates))


def seen_fields(logs: Logs) -> dict[str, Field]:
    """All that an analysis reads of the exposures."""
    described = _attributes(logs).fields() | exposure_condition(logs)[1] | Exclusions(logs).fields
    return logs.exposure_fields() | described | randomised.cluster_field(logs, logs.exposures)


def _attributes(logs: Logs) -> cohort.Attributes:
    try:
        found = cohort.Attributes.of(logs.exposures, logs.plan)
    except InputError as error:
        raise logs.spec.error(("experiments", logs.key), str(error)) from None
    if not logs.switchback:
        return found
    # Each market has blocks of every variant, so the differences between markets need not count as noise.
    markets = randomised.cluster_field(logs, logs.exposures).values()
    return replace(found, covariates=[Column(each.column, Holds.TEXT) for each in markets])


def exposure_condition(logs: Logs) -> tuple[sql.Expr | None, dict[str, Field]]:
    """The exposures' `where`, with the columns that it tests."""
    where, reader = logs.spec.project.exposures.where, Reader(logs.exposures)
    try:
        condition = reader.condition(where) if where and where.strip() else None
    except InputError as error:
        raise logs.spec.error(("exposures", "where"), str(error)) from None
    return condition, {name: field for field, name in reader.names.items()}


def _planned_cutoff(logs: Logs, start: int, last_exposure: int, cutoff: int) -> int:
    """No later than the planned end, unless exposures go on; nor than the end of the last day that has data."""
    if logs.plan.duration and last_exposure < (planned_end := start + logs.plan.duration // MICROSECOND):
        cutoff = min(cutoff, planned_end)
    last_day = start + (cutoff - 1 - start) // DAY * DAY
    return min(cutoff, start + ((_latest(logs, last_exposure, last_day, cutoff) - start) // DAY + 1) * DAY)


def _latest(logs: Logs, last_exposure: int, enough: int, cutoff: int) -> int:
    """The time of the last row in any log. The search stops at one as late as `enough`."""
    latest = last_exposure
    for name, scan in logs.scans.items():
        if latest < enough:
            rows = dates.during(scan.reader.relation, logs.source_keys(name) | scan.fields, Span(latest, cutoff))
            found = logs.job.engine.fetch(dates.latest(rows))
            latest = max([latest, *found["t"].tolist()])
    return latest


def _notes(logs: Logs, early: int, last_exposure: int, cutoff: int) -> Iterator[str]:
    if early:
        yield f"{counted(early, 'unit')} also had an exposure before the start, which is ignored."
    horizon = max((each.horizon for name in logs.scans for each, _ in logs.uses(name, logs.compiled)), default=0)
    if logs.switchback:  # its blocks close every window
        horizon = 0
    closed = min(cutoff, last_exposure + horizon) - DAY
    if (latest := _latest(logs, last_exposure, closed, cutoff)) < closed:
        yield (
            f"The logs stop at {spoken(latest)}, before some units' windows had closed, and those units count as "
            "inactive from then on. If the export stops there, pass that time as --as-of to leave them pending."
        )


def _no_exposures(logs: Logs, ledger: Ledger, start: int | None, cutoff: int) -> InputError:
    if 0 < ledger.count(Fate.OTHER_EXPERIMENT) == ledger.count(*Fate) - ledger.count(Fate.NO_EXPERIMENT, Fate.EVENT):
        field = logs.exposure_fields()["experiment"]
        hint = suggest(logs.key, logs.job.engine.fetch(exposures.experiments(logs.exposures, field))["experiment"])
        message = f"{ledger.name} has no row of '{logs.key}' in its column '{field.column}'. {hint}"
    else:
        rows = listed(f"{n:,} ({REASONS[fate]})" for fate, n in sorted(ledger.fates.items())) or "none"
        span = f"from {spoken(start)} to {spoken(cutoff)}" if start is not None else f"before {spoken(cutoff)}"
        message = f"{ledger.name} has no usable exposure {span}. Its rows: {rows}. Check the file and the dates."
    return logs.spec.error(("experiments", logs.key), message)
