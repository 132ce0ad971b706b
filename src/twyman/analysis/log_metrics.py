"""Scans the event logs once, then measures metrics at the cut-off or at any earlier look."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from twyman.analysis import capping, misspelt, quantiles
from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.cohort import by_fate
from twyman.analysis.logs import Logs
from twyman.analysis.look_metrics import LookMetrics
from twyman.analysis.measured import Measured
from twyman.analysis.sources import scan_source
from twyman.query import profiles, sequences, units
from twyman.query.events import Clock, Labelled
from twyman.query.fates import Fate
from twyman.query.formula import Derivation, Formula, QuantileOf
from twyman.query.series import NOW, Block, Quantity
from twyman.query.totals import Totals
from twyman.query.units import DAY, FIRSTS, UNITS, WHOLE, Enrolment
from twyman.scorecard import DECISION_ROLES


class LogMetrics:
    def __init__(self, logs: Logs, enrolment: Enrolment, clock: Clock) -> None:
        """The stages `firsts` and `units` must exist."""
        self._logs = logs
        self._job = logs.job
        self._clock = clock
        self.decisive = [metric.name for metric in logs.metrics if metric.role in DECISION_ROLES]
        self.scanned = {}
        for place, (name, scan) in enumerate(logs.scans.items()):
            logs.job.progress(f"Reading {scan.reader.relation.label}")
            found = scan_source(logs, name, f"events{place}", clock)
            self.scanned[name] = replace(found, notes=(*found.notes, *misspelt.notes(logs, name, found.labelled)))
        logs.job.engine.drop(FIRSTS)
        self.sources = {name: each.labelled for name, each in self.scanned.items()}
        for place, (name, derivation) in enumerate(logs.derivations.items()):
            self.sources[name] = self._derive(f"sequence{place}", derivation)
        self.enrolment = self._add_profiles(enrolment)

    def totals(self, names: Sequence[str], enrolment: Enrolment) -> Totals:
        formulas = {name: each for name in names if isinstance(each := self._logs.compiled[name], Formula)}
        return Totals(formulas, self.sources, enrolment, self.decisive)

    def blocks(self, formulas: Mapping[str, Formula], enrolment: Enrolment) -> list[Block]:
        """Any formulas over these sources, at the cut-off."""
        return Totals(formulas, self.sources, enrolment, self.decisive).blocks(self._clock.cutoff)

    def at_cutoff(self) -> Iterator[Measured]:
        """Every metric, in total and by segment."""
        return self._measure(list(self._logs.compiled), self.enrolment)

    def in_total(self, names: Sequence[str]) -> Iterator[Measured]:
        """Some metrics at the cut-off, without segments."""
        return self._measure(names, replace(self.enrolment, layouts=(WHOLE,)))

    def at_look(self, cutoffs: Sequence[int], place: int) -> list[Measured]:
        """The decision metrics in total, at one of these cut-offs."""
        return self._decisive_looks.at(cutoffs, place)

    def looks(self, names: Sequence[str]) -> LookMetrics:
        compiled = {name: self._logs.compiled[name] for name in names}
        return LookMetrics(self._job, compiled, self.sources, self.enrolment, self.decisive)

    @cached_property
    def _decisive_looks(self) -> LookMetrics:
        return self.looks(self.decisive)

    def _measure(self, names: Sequence[str], enrolment: Enrolment) -> Iterator[Measured]:
        job, cutoff = self._job, self._clock.cutoff
        summariser = summariser_for(job, enrolment, cutoff)
        yield from summariser.measure(self.totals(names, enrolment).blocks(cutoff))
        levels = {name: each for name in names if isinstance(each := self._logs.compiled[name], QuantileOf)}
        yield from quantiles.measure(job, summariser, levels, self.sources, cutoff)

    def _derive(self, stage: str, derivation: Derivation) -> Labelled:
        self._job.progress("Putting events in order")
        engine, clock, source = self._job.engine, self._clock, self.sources[derivation.reads[0].source]
        history = range(clock.history_start, clock.start) if source.has_history else range(0)
        engine.stage(stage, sequences.labelled(derivation.events(source.stage, history), clock.cutoff))
        fates = by_fate(engine.fetch(units.ledger(stage, {})))
        return replace(source, stage=stage, rows=sum(fates.values()), has_history=Fate.HISTORY in fates)

    def _add_profiles(self, enrolment: Enrolment) -> Enrolment:
        engine = self._job.engine
        stages = [each.stage for name, each in self.sources.items() if self._logs.uses(name, self.decisive)]
        if not stages or self._clock.history_start == self._clock.start:
            return enrolment
        first_look = self._clock.start + DAY if self._clock.has_looks else self._clock.cutoff
        engine.stage(profiles.ACTIVITY, profiles.activity(stages, first_look))
        [most] = capping.of_quantities(engine, profiles.ACTIVITY, Quantity(NOW, (("m0", 1.0),)))
        engine.stage(UNITS, profiles.profiled(enrolment, self._clock.start, most))
        engine.drop(profiles.ACTIVITY)
        return replace(enrolment, has_profiles=True)
