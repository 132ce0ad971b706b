"""The logs that a spec names, attached to an engine, with an experiment's metrics compiled over them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePath

from sqlglot import exp

from twyman.analysis.commons import Commons, Pool
from twyman.analysis.job import Job
from twyman.errors import InputError, suggest
from twyman.query import exposures
from twyman.query.blocks import InBlocks
from twyman.query.catalogue import Catalogue
from twyman.query.formula import Derivation, Formula, Measure, QuantileOf, Selection
from twyman.query.relation import As, Column, Field, Holds, Relation, lookup, require
from twyman.query.scan import Scan
from twyman.query.units import UNITS
from twyman.scorecard import MetricInfo, Role
from twyman.spec.designs.groups import Switchback
from twyman.spec.load import Spec
from twyman.spec.locating import locate_log
from twyman.spec.logs import Stored
from twyman.spec.metrics import Ratio
from twyman.spec.population import Events
from twyman.spec.problem import KeyPath


class Logs:
    switchback: Switchback | None = None  # the design, where there are real exposures to read by block

    def __init__(self, job: Job, spec: Spec, key: str | None, frames: Mapping[str, object]) -> None:
        self.job = job
        self.commons = job.commons or Commons(job.engine)
        self.spec = spec
        self.key, self.plan = spec.experiment(key)
        self._frames = frames
        known = ["exposures", "identities", "drops", *spec.project.sources]
        for name in frames.keys() - known:
            raise InputError(f"frames: {spec.label} has no source '{name}'. {suggest(name, known)}")

        job.progress("Opening the logs")
        enrolling = self._open_exposures()
        self._catalogue = Catalogue(
            spec, lambda name: self.attach(("sources", name), spec.project.sources[name]), self.commons.scan
        )
        self.metrics = self._scorecard_metrics()
        self.compiled = {metric.name: self._catalogue.compile(metric.name) for metric in self.metrics}
        trigger, rate = self.plan.trigger, spec.project.bots.rate
        self.trigger = self.select(trigger, ("experiments", self.key, "trigger")) if trigger else None
        self.bot_events = self.select(rate, ("bots", "rate")) if rate else None
        self._source_units = {
            name: self.column(scan.reader.relation, ("sources", name), "unit", spec.project.sources[name].unit)
            for name, scan in self._catalogue.scans.items()
        }
        # Stored integers match exactly when their text does, and join faster.
        integers = all(column.holds is Holds.INTEGER for column in (*enrolling, *self._source_units.values()))
        self.ids = As.INTEGER if integers and not (spec.project.identities or self.switchback) else As.TEXT
        self.directory = UNITS  # the stage that gives an event's id its unit, with that unit's `t` and `earliest`

    @property
    def scans(self) -> Mapping[str, Scan]:
        return self._catalogue.scans

    @property
    def derivations(self) -> Mapping[str, Derivation]:
        return self._catalogue.derivations

    @property
    def pool(self) -> Pool | None:
        """The experiments that this one's logs have been read with."""
        pools = (each for each in self.commons.pools if each.log is self.exposures and self.key in each.keys)
        return next((each for each in pools if each.unit == self.exposure_fields()["id"]), None)

    def exposures_of(self, fields: Mapping[str, Field], spellings: list[str] | None) -> exp.Query:
        """The exposures of some experiments or of all, from the pool if it has them."""
        pool = self.pool
        if pool and {*fields.values()} <= pool.exposures.names.keys() and {*(spellings or ())} <= pool.spellings:
            return exposures.of(pool.exposures, fields, spellings)
        return exposures.of(self.exposures, fields, spellings)

    def own_exposures(self, fields: Mapping[str, Field]) -> tuple[exp.Query, int]:
        """This experiment's rows, and how many are of others."""
        if "experiment" not in fields:
            return self.exposures_of(fields, None), 0
        spellings, others = self.commons.spellings(self.exposures, fields, [self.key])
        return self.exposures_of(fields, spellings), others

    @property
    def exposures_hold_events(self) -> bool:
        """Some source is the very log of the exposures."""
        project = self.spec.project

        def place(name: str, log: Stored) -> object:
            frame = self._frames.get(name)
            return (
                (log.path and PurePath(log.path), log.table, log.query, log.connection) if frame is None else id(frame)
            )

        return any(place(name, project.sources[name]) == place("exposures", project.exposures) for name in self.scans)

    def select(self, events: Events, path: KeyPath) -> Selection:
        """Has their source scanned for these events, whether or not a metric uses it."""
        return self._catalogue.select(events, path)

    def uses(self, source: str, metrics: Iterable[str]) -> list[tuple[Selection, str | None]]:
        """What these metrics take from a scanned source, directly or to derive events: selections with values."""
        parts: list[Measure | QuantileOf] = []
        for each in map(self.compiled.__getitem__, metrics):
            parts += each.measures if isinstance(each, Formula) else [each]
        taken: list[tuple[Selection, str | None]] = []
        for part in parts:
            assert part.selection is not None
            derivation = self.derivations.get(part.selection.source)
            taken += [(each, None) for each in derivation.reads] if derivation else [(part.selection, part.value)]
        return [(selection, value) for selection, value in taken if selection.source == source]

    def source_keys(self, name: str) -> dict[str, Field]:
        relation, source, path = self.scans[name].reader.relation, self.spec.project.sources[name], ("sources", name)
        keys = {
            "id": Field(self._source_units[name].name, self.ids),
            "t": Field(self.column(relation, path, "time", source.time).name, As.INSTANT),
        }
        if source.id:
            column = self.column(relation, path, "id", source.id)
            keys["event_id"] = Field(column.name, As.INTEGER if column.holds is Holds.INTEGER else As.TEXT)
        return keys

    def _open_exposures(self) -> list[Column]:
        """Gives the columns of ids that units are enrolled from. Planning has no exposures, and overrides this."""
        declared = self.spec.project.exposures
        self.switchback = self.plan.design if isinstance(self.plan.design, Switchback) else None
        self.exposures = self.attach(("exposures",), declared)
        self._unit = self.column(self.exposures, ("exposures",), "unit", declared.unit)
        return [self._unit]

    def _scorecard_metrics(self) -> list[MetricInfo]:
        """The metrics that the plan names, or else all, and those that they bring with them."""
        defined = self.spec.project.metrics
        roles = self.plan.roles or dict.fromkeys(defined, "diagnostic")
        parts = {name: defined[name].parts if isinstance(defined[name], Ratio) else () for name in defined}
        for part in [part for name in roles for part in parts[name]]:
            roles.setdefault(part, "diagnostic")
        made_of = list(roles)
        for name in made_of:  # it grows, to take in the parts of parts
            made_of += [part for part in defined[name].parts if part not in made_of]
            if defined[name].record or defined[name].twin:  # a fault in a part must spoil the whole
                roles.setdefault(name, "diagnostic")
        for other in [other for name in roles for other in (defined[name].parent, defined[name].twin) if other]:
            roles.setdefault(other, "diagnostic")
        infos = [self._info(name, role, parts[name]) for name, role in roles.items()]
        return [*infos, *(each for info in infos for each in self._companions(info))]

    def _info(self, name: str, role: Role, parts: tuple[str, ...]) -> MetricInfo:
        metric, compiled = self.spec.project.metrics[name], self._catalogue.compile(name)
        is_rate, tolerance = isinstance(compiled, Formula) and compiled.is_rate, self.plan.guardrails.get(name)
        info = MetricInfo(name, metric.kind, role, metric.goal, is_rate, tolerance, parts, metric.description)
        if family := self._catalogue.families.get(name):
            description = " ".join(filter(None, [metric.description, family.description]))
            return replace(info, parts=family.parts, steps=family.steps, description=description)
        return info

    def _companions(self, info: MetricInfo) -> Iterator[MetricInfo]:
        family = self._catalogue.families.get(info.name)
        for each in family.companions if family else ():
            goal = "increase" if each.name in info.parts[1:] else info.goal  # a denominator has no goal of its own
            yield MetricInfo(
                each.name, each.kind, "diagnostic", goal, each.formula.is_rate, description=each.description
            )

    def attach(self, path: tuple[str, ...], log: Stored) -> Relation:
        relation = self.commons.attach(locate_log(self.spec, path, log, self._frames.get(path[-1])))
        return InBlocks(relation, self.switchback) if self.switchback else relation

    def column(self, relation: Relation, path: tuple[str, ...], key: str, name: str) -> Column:
        try:
            return require(relation, name, f"the key `{key}` names it")
        except InputError as error:
            raise self.spec.error((*path, key), str(error)) from None

    def exposure_fields(self) -> dict[str, Field]:
        log, declared, path = self.exposures, self.spec.project.exposures, ("exposures",)
        fields = {
            "id": Field(self._unit.name, self.ids),
            "t": Field(self.column(log, path, "time", declared.time).name, As.INSTANT),
            "variant": Field(self.column(log, path, "variant", declared.variant).name, As.TEXT),
        }
        if lookup(log, declared.experiment) or "experiment" in declared.model_fields_set:
            column = self.column(log, path, "experiment", declared.experiment)
            if column.name != fields["variant"].column:
                fields["experiment"] = Field(column.name, As.TEXT)
        return fields
