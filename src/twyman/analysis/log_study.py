"""A study of exposure and event logs."""

import math
from datetime import UTC, datetime
from functools import partial

from twyman.analysis import cohort, population, probes, randomised
from twyman.analysis.designs.network import MixedHalf
from twyman.analysis.log_cohort import Cohort, enrol
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.logs import Logs
from twyman.analysis.schedule import Look, Schedule, look_days
from twyman.analysis.study import Study
from twyman.analysis.timeline import instant, moment, spoken
from twyman.checks.evidence import Evidence
from twyman.query.formula import MICROSECOND
from twyman.query.units import DAY
from twyman.scorecard import Period


def study(logs: Logs, as_of: datetime | None) -> Study:
    plan, zone = logs.plan, logs.spec.project.timezone
    now = min(instant(each, zone) for each in (as_of, datetime.now(UTC)) if each)
    end = instant(plan.end, zone) if plan.end else None
    until = now if end is None else min(now, end)
    mixed = MixedHalf.of(logs, until) if randomised.mixed(plan) else None
    found = population.scan(logs, enrol(logs, until))
    enrolled, metrics = found.cohort, found.metrics
    scanned = metrics.scanned.values()
    schedule, notes = None, (*enrolled.notes, *(note for each in scanned for note in each.notes))
    if plan.is_sequential:
        schedule = _schedule(logs, enrolled, metrics, now, has_ended=end is not None and end <= now)
        cutoff = enrolled.clock.cutoff
        if end is not None and cutoff + DAY <= end <= now and schedule.day < (plan.planned_days or math.inf):
            notes += (
                f"The logs have no row after {spoken(cutoff)}, so the experiment is judged as if it ended then, and "
                f"not at its `end` of {spoken(end)}. If the export is incomplete, do not act on this verdict.",
            )
    elif end is not None and end > now:
        notes += (
            "The experiment has not ended. Its intervals hold for one look: to look sooner, give it a `duration`.",
        )
    evidence = Evidence(
        enrolled.census,
        (enrolled.ledger, *(each.ledger for each in scanned)),
        tuple(each.matching for each in scanned) if enrolled.census.counts.any() else (),
        declared=logs.spec.project.metrics,
        triggering=found.triggering,
        answer=partial(probes.answer, found.lab),
    )
    return Study(
        name=logs.key,
        questions=plan,
        metrics=logs.metrics,
        slices=cohort.slices(enrolled.enrolment),
        evidence=mixed.beside(evidence) if mixed else evidence,
        measure=metrics.at_cutoff,
        oec_hint="`oec` in the spec",
        period=Period(moment(enrolled.clock.start), moment(enrolled.clock.cutoff)),
        notes=notes,
        schedule=schedule,
        lineage=plan.lineage,
        exclusions=enrolled.exclusions.report(each.labelled for each in scanned),
        targeted=list(plan.targeting),
        lab=found.lab,
    )


def _schedule(logs: Logs, enrolled: Cohort, metrics: LogMetrics, now: int, *, has_ended: bool) -> Schedule:
    start, project = enrolled.clock.start, logs.spec.project
    day = (enrolled.clock.cutoff - start) / DAY
    sources = [project.sources[name] for name in logs.scans if logs.uses(name, metrics.decisive)]
    lag = max(log.lag for log in (project.exposures, *sources)) // MICROSECOND
    days = look_days(day, logs.plan.planned_days, has_ended=has_ended)
    cutoffs = [start + round(each * DAY) for each in days]
    earlier = cutoffs[: sum(each < day for each in days)]
    looks = [
        Look(
            each,
            int(enrolled.census.entrants[: math.ceil(each)].sum()),
            partial(metrics.at_look, earlier, place),
            is_due=cutoffs[place] + lag <= now,
        )
        for place, each in enumerate(days)
    ]
    return Schedule(day, looks, has_ended)
