"""What is left out by the units' events: bots by their rate, and units that never reached the trigger."""

from dataclasses import dataclass, replace

from twyman.analysis import census
from twyman.analysis.exclusions import leaving
from twyman.analysis.log_cohort import Cohort
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.logs import Logs
from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.probes.of_logs import PREPARATIONS
from twyman.checks.census import Census, Removal
from twyman.checks.evidence import Triggering
from twyman.checks.roster import members
from twyman.query import population, sql
from twyman.query.cells import Dimension, Layout
from twyman.query.formula import MICROSECOND, Formula, Selection
from twyman.query.population import LEAVING, REACH, REACHED
from twyman.query.units import FIRSTS, UNITS
from twyman.wording import duration

_BY_REACH = Layout(REACH, (Dimension("trigger", REACH, ("rest", "triggered"), has_other=False, has_missing=False),))


@dataclass(frozen=True)
class Population:
    """The units that are analysed, with their events."""

    logs: Logs
    cohort: Cohort
    metrics: LogMetrics
    triggering: Triggering | None = None

    @property
    def lab(self) -> Lab:
        logs, metrics = self.logs, self.metrics
        scanned = Scanned(logs, self.cohort.clock, metrics.sources, self.cohort.last_exposure)
        return Lab(logs.job, metrics.enrolment, logs.compiled, metrics.blocks, scanned)


def scan(logs: Logs, cohort: Cohort) -> Population:
    found = Population(logs, cohort, _scanned(logs, cohort))
    if logs.bot_events:
        found = _without_bots(found, logs.bot_events)
    return _triggered(found, logs.trigger) if logs.trigger else found


def _scanned(logs: Logs, cohort: Cohort) -> LogMetrics:
    for prepare in PREPARATIONS:
        prepare(logs)
    return LogMetrics(logs, cohort.enrolment, cohort.clock)


def _without_bots(found: Population, events: Selection) -> Population:
    engine, metrics, clock = found.logs.job.engine, found.metrics, found.cohort.clock
    rate, enrolment = found.logs.spec.project.bots.rate, metrics.enrolment
    assert rate is not None
    stage = metrics.sources[events.source].stage
    busy = population.too_busy(stage, events.filter, rate.events, clock.start, rate.per // MICROSECOND)
    rule = f"the limit of {rate.events:,} events in {duration(rate.per)}"
    removal = Removal(rule, "bots", leaving(engine, busy, enrolment))
    if clock.has_looks:
        engine.stage(UNITS, population.until_they_left(enrolment))
        metrics.enrolment = replace(enrolment, has_switchers=True)
    else:
        engine.stage(UNITS, population.without(enrolment))
    engine.drop(LEAVING)
    return replace(found, cohort=replace(found.cohort, census=_recounted(found, removal)))


def _triggered(everyone: Population, trigger: Selection) -> Population:
    """Measures everyone first, then scans again for the units that triggered, from the moment that they did."""
    logs, metrics, engine = everyone.logs, everyone.metrics, everyone.logs.job.engine
    reached = population.reached(metrics.sources[trigger.source].stage, trigger.filter)
    rest = members(everyone.cohort.census) - leaving(engine, reached, metrics.enrolment, REACHED)
    engine.stage(UNITS, population.with_reach(metrics.enrolment))
    formulas = {name: each for name in metrics.decisive if isinstance(each := logs.compiled[name], Formula)}
    triggering = Triggering(
        everyone.lab.summarise(formulas, (_BY_REACH,)), frozenset(name for name in formulas if formulas[name].everyone)
    )

    engine.stage(FIRSTS, sql.select(sql.cols(["id"]), UNITS))
    enrolment = metrics.enrolment = replace(metrics.enrolment, has_profiles=False)
    engine.stage(UNITS, population.from_trigger(enrolment))
    engine.drop(REACHED)
    counted = _recounted(everyone, Removal("the trigger", "trigger", rest))
    cohort = replace(everyone.cohort, enrolment=enrolment, census=counted)
    return Population(logs, cohort, _scanned(logs, cohort), triggering)


def _recounted(found: Population, removal: Removal) -> Census:
    before = found.cohort.census
    noted = replace(before, removals=(*before.removals, removal))
    return census.count(found.logs.job.engine, found.metrics.enrolment, noted, found.cohort.clock.start)
