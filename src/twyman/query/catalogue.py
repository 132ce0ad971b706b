"""Compiles a spec's metrics, and notes what each source's scan must provide."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from twyman.errors import InputError
from twyman.query.formula import MICROSECOND, Derivation, Family, Filter, Formula, QuantileOf, Selection, Term
from twyman.query.kinds import KINDS
from twyman.query.relation import Relation
from twyman.query.scan import Scan
from twyman.spec.load import Spec
from twyman.spec.metrics import EventMetric
from twyman.spec.population import Events
from twyman.spec.problem import KeyPath


class Catalogue:
    """Implements `formula.Compiler`. A source is attached when a metric first needs it."""

    def __init__(self, spec: Spec, attach: Callable[[str], Relation], scan: Callable[[Relation], Scan] = Scan) -> None:
        self.scans: dict[str, Scan] = {}
        self.derivations: dict[str, Derivation] = {}  # each is a source too, by this name
        self.families: dict[str, Family] = {}
        self._derived: dict[Derivation, str] = {}
        self._spec = spec
        self._attach = attach
        self._new_scan = scan
        self._compiled: dict[str, Formula | QuantileOf] = {}
        self._names = {id(metric): name for name, metric in spec.project.metrics.items()}

    def compile(self, name: str) -> Formula | QuantileOf:
        if name not in self._compiled:
            metric = self._spec.project.metrics[name]
            found = KINDS[metric.kind](metric, self)
            self._compiled[name] = self._adopt(name, found) if isinstance(found, Family) else found
        return self._compiled[name]

    def select(self, events: Events, path: KeyPath) -> Selection:
        """Events that no metric need use, from first exposure on."""
        scan = self._scan(events)
        with self._blaming(*path, "where"):
            return Selection(self._source(events), scan.filter(events.where), 0, None)

    def name(self, metric: EventMetric) -> str:
        return self._names[id(metric)]

    def selection(self, metric: EventMetric) -> Selection:
        return self.alongside(metric, "where")

    def alongside(self, metric: EventMetric, key: str) -> Selection:
        window = None if metric.window is None else metric.window // MICROSECOND
        condition = self._filter(metric, getattr(metric, key), key)
        return Selection(self._source(metric), condition, metric.delay // MICROSECOND, window)

    def narrowed(self, metric: EventMetric, condition: str, *key: str) -> Selection:
        wider = self.selection(metric)
        return replace(wider, filter=wider.filter & self._filter(metric, condition, *key))

    def derived(self, derivation: Derivation) -> Selection:
        model = derivation.reads[0]
        name = self._derived.setdefault(derivation, f"{model.source} (sequence {len(self._derived) + 1})")
        self.derivations[name] = derivation
        return replace(model, source=name, filter=Filter())

    def number(self, metric: EventMetric, value: str) -> str:
        scan = self._scan(metric)
        with self._blaming("metrics", self.name(metric), "value"):
            return scan.number(value)

    def anything(self, metric: EventMetric, value: str, key: str = "value") -> str:
        scan = self._scan(metric)
        with self._blaming("metrics", self.name(metric), key):
            return scan.anything(value)

    def terms(self, name: str) -> tuple[Term, ...]:
        formula = self.compile(name)
        assert isinstance(formula, Formula), "the spec admits only additive parts"
        return formula.numerator

    def _adopt(self, name: str, family: Family) -> Formula:
        for each in family.companions:
            if each.name in self._spec.project.metrics or each.name in self._compiled:
                message = f"this adds a metric called '{each.name}', and that name is taken. Rename one of them."
                raise self._spec.error(("metrics", name), message)
            self._compiled[each.name] = each.formula
        self.families[name] = family
        return family.formula

    def _filter(self, metric: EventMetric, condition: str | None, *key: str) -> Filter:
        scan = self._scan(metric)
        with self._blaming("metrics", self.name(metric), *key):
            return scan.filter(condition)

    def _source(self, events: EventMetric | Events) -> str:
        return events.source or next(iter(self._spec.project.sources))

    def _scan(self, events: EventMetric | Events) -> Scan:
        source = self._source(events)
        if source not in self.scans:
            self.scans[source] = self._new_scan(self._attach(source))
        return self.scans[source]

    @contextmanager
    def _blaming(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._spec.error(path, str(error)) from None
