"""A study of exposure and event logs, as a spec describes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlglot import exp

from twyman.analysis import cohort, quantiles
from twyman.analysis.assemble import Study
from twyman.analysis.job import Job
from twyman.analysis.sources import Scanned, scan_source
from twyman.analysis.summaries import Measured, Summariser
from twyman.analysis.timeline import instant, moment, spoken
from twyman.checks.evidence import Census, Evidence, Ledger
from twyman.errors import InputError, suggest
from twyman.query import cells, exposures, sql, units
from twyman.query.catalogue import Catalogue
from twyman.query.events import Clock
from twyman.query.fates import REASONS, Fate
from twyman.query.formula import MICROSECOND, Formula, QuantileOf, Selection
from twyman.query.relation import As, Column, Field, Holds, Relation, lookup, require
from twyman.query.totals import Totals
from twyman.query.units import FIRSTS, SEEN, Enrolment
from twyman.scorecard import MetricInfo, Period
from twyman.spec.load import Spec
from twyman.spec.location import Location
from twyman.spec.metrics import Ratio
from twyman.spec.project import Log
from twyman.wording import counted, listed


@dataclass(frozen=True)
class Cohort:
    enrolment: Enrolment
    census: Census
    ledger: Ledger
    clock: Clock
    notes: tuple[str, ...]


class Logs:
    """One experiment of a spec, attached to an engine."""

    def __init__(self, job: Job, spec: Spec, key: str | None, frames: Mapping[str, object]) -> None:
        self.job = job
        self.spec = spec
        self.key, self.plan = spec.experiment(key)
        self._frames = frames
        known = ["exposures", *spec.project.sources]
        for name in frames.keys() - known:
            raise InputError(f"frames: {spec.label} has no source '{name}'. {suggest(name, known)}")

        job.progress("Opening the logs")
        self._exposures = self._attach(("exposures",), spec.project.exposures)
        self._catalogue = Catalogue(spec, lambda name: self._attach(("sources", name), spec.project.sources[name]))
        self.metrics = self._scorecard_metrics()
        self.compiled = {metric.name: self._catalogue.compile(metric.name) for metric in self.metrics}
        self._unit = self._column(self._exposures, ("exposures",), "unit", spec.project.exposures.unit)
        self._source_units = {
            name: self._column(scan.reader.relation, ("sources", name), "unit", spec.project.sources[name].unit)
            for name, scan in self._catalogue.scans.items()
        }
        # Stored integers match exactly when their text does, and join faster.
        integers = all(column.holds is Holds.INTEGER for column in (self._unit, *self._source_units.values()))
        self._ids = As.INTEGER if integers else As.TEXT

    def study(self, as_of: datetime | None) -> Study:
        zone = self.spec.project.timezone
        cutoff = min(instant(each, zone) for each in (as_of, self.plan.end, datetime.now(UTC)) if each)
        enrolled = self.enrol(cutoff)
        scanned = self.scan(enrolled.clock)
        evidence = Evidence(
            enrolled.census,
            (enrolled.ledger, *(each.ledger for each in scanned.values())),
            tuple(each.matching for each in scanned.values()) if enrolled.census.counts.any() else (),
        )
        return Study(
            name=self.key,
            questions=self.plan,
            metrics=self.metrics,
            slices=cohort.slices(enrolled.enrolment),
            evidence=evidence,
            measure=lambda: self.measure(enrolled.enrolment, scanned, cutoff),
            oec_hint="`oec` in the spec",
            period=Period(moment(enrolled.clock.start), moment(cutoff)),
            notes=enrolled.notes,
        )

    def enrol(self, cutoff: int) -> Cohort:
        self.job.progress(f"Reading {self._exposures.label}")
        engine, plan, zone = self.job.engine, self.plan, self.spec.project.timezone
        start = instant(plan.start, zone) if plan.start else None
        try:
            attributes = cohort.Attributes.of(self._exposures, plan)
        except InputError as error:
            raise self.spec.error(("experiments", self.key), str(error)) from None
        fields = self._exposure_fields() | attributes.fields()
        engine.stage(SEEN, exposures.seen(self._exposures, fields, self.key, start, cutoff))
        found = engine.fetch(units.ledger(SEEN, {"first_time": exp.Min(this=sql.col("t"))}))
        ledger = Ledger(self._exposures.label, cohort.by_fate(found))
        if not ledger.count(Fate.USED):
            raise self._no_exposures(ledger, fields, start, cutoff)
        first = cohort.by_fate(found, "first_time")[Fate.USED]
        start = first if start is None else start

        enrolment = Enrolment(
            arms=plan.arms,
            layouts=cells.arrange(attributes.dimensions(engine), len(plan.weights) * len(plan.arms), crossed=True),
            origin=first,
            phase_starts=tuple(instant(phase.start, zone) for phase in plan.phases),
            covariates=attributes.regressors(engine),
        )
        census, early = cohort.enrol(engine, enrolment, plan.weights, start)
        engine.drop(SEEN)
        notes = (f"{counted(early, 'unit')} also had an exposure before the start, which is ignored.",) if early else ()
        return Cohort(enrolment, census, ledger, Clock(start - plan.pre_period // MICROSECOND, start, cutoff), notes)

    def scan(self, clock: Clock) -> dict[str, Scanned]:
        uses: list[tuple[Selection | None, str | None]] = []
        for each in self.compiled.values():
            uses += [(part.selection, part.value) for part in (each.measures if isinstance(each, Formula) else [each])]
        scanned = {}
        for place, (name, scan) in enumerate(self._catalogue.scans.items()):
            relation, source, path = scan.reader.relation, self.spec.project.sources[name], ("sources", name)
            self.job.progress(f"Reading {relation.label}")
            keys = {
                "id": Field(self._source_units[name].name, self._ids),
                "t": Field(self._column(relation, path, "time", source.time).name, As.INSTANT),
            }
            if source.id:
                column = self._column(relation, path, "id", source.id)
                keys["event_id"] = Field(column.name, As.INTEGER if column.holds is Holds.INTEGER else As.TEXT)
            own = [(selection, value) for selection, value in uses if selection and selection.source == name]
            scanned[name] = scan_source(self.job.engine, f"events{place}", scan, keys, clock, own)
        self.job.engine.drop(FIRSTS)
        return scanned

    def measure(self, enrolment: Enrolment, scanned: Mapping[str, Scanned], cutoff: int) -> Iterator[Measured]:
        sources = {name: each.labelled for name, each in scanned.items()}
        formulas = {name: each for name, each in self.compiled.items() if isinstance(each, Formula)}
        levels = {name: each for name, each in self.compiled.items() if isinstance(each, QuantileOf)}
        summariser = Summariser(self.job, enrolment, cutoff)
        yield from summariser.measure(Totals(formulas, sources, enrolment, cutoff).blocks())
        yield from quantiles.measure(self.job, summariser, levels, sources, cutoff)

    def _scorecard_metrics(self) -> list[MetricInfo]:
        """The metrics that the plan names, or else all, and the parts of each ratio."""
        defined = self.spec.project.metrics
        roles = self.plan.roles or dict.fromkeys(defined, "diagnostic")
        parts = {name: defined[name].parts if isinstance(defined[name], Ratio) else () for name in defined}
        for part in [part for name in roles for part in parts[name]]:
            roles.setdefault(part, "diagnostic")
        infos = []
        for name, role in roles.items():
            metric, compiled = defined[name], self._catalogue.compile(name)
            is_rate, tolerance = isinstance(compiled, Formula) and compiled.is_rate, self.plan.guardrails.get(name)
            infos.append(
                MetricInfo(name, metric.kind, role, metric.goal, is_rate, tolerance, parts[name], metric.description)
            )
        return infos

    def _attach(self, path: tuple[str, ...], log: Log) -> Relation:
        frame = self._frames.get(path[-1])
        if frame is None and log.path is None:
            raise self.spec.error((*path, "path"), "this is missing. Give a file, glob or folder.")
        location = Location(
            label=path[-1] if frame is not None else str(log.path),
            path=log.path if frame is None else None,
            folder=self.spec.folder,
            frame=frame,
            timezone=self.spec.project.timezone,
            **log.spelling,
        )
        return self.job.engine.attach(location)

    def _column(self, relation: Relation, path: tuple[str, ...], key: str, name: str) -> Column:
        try:
            return require(relation, name, f"the key `{key}` names it")
        except InputError as error:
            raise self.spec.error((*path, key), str(error)) from None

    def _exposure_fields(self) -> dict[str, Field]:
        log, declared, path = self._exposures, self.spec.project.exposures, ("exposures",)
        fields = {
            "id": Field(self._unit.name, self._ids),
            "t": Field(self._column(log, path, "time", declared.time).name, As.INSTANT),
            "variant": Field(self._column(log, path, "variant", declared.variant).name, As.TEXT),
        }
        if lookup(log, declared.experiment) or "experiment" in declared.model_fields_set:
            column = self._column(log, path, "experiment", declared.experiment)
            if column.name != fields["variant"].column:
                fields["experiment"] = Field(column.name, As.TEXT)
        return fields

    def _no_exposures(self, ledger: Ledger, fields: Mapping[str, Field], start: int | None, cutoff: int) -> InputError:
        if ledger.count(Fate.OTHER_EXPERIMENT) == ledger.count(*Fate) > 0:
            found = self.job.engine.fetch(exposures.experiments(self._exposures, fields["experiment"]))
            hint = suggest(self.key, found["experiment"].tolist())
            message = f"{ledger.name} has no row of '{self.key}' in its column '{fields['experiment'].column}'. {hint}"
        else:
            rows = listed(f"{count:,} ({REASONS[fate]})" for fate, count in ledger.fates.items()) or "none"
            span = f"from {spoken(start)} to {spoken(cutoff)}" if start is not None else f"before {spoken(cutoff)}"
            message = f"{ledger.name} has no usable exposure {span}. Its rows: {rows}. Check the file and the dates."
        return self.spec.error(("experiments", self.key), message)
