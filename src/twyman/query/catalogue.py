"""Compiles a spec's metrics, and notes what each source's scan must provide."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twyman.errors import InputError
from twyman.query.formula import MICROSECOND, Formula, QuantileOf, Selection, Term
from twyman.query.kinds import KINDS
from twyman.query.relation import Relation
from twyman.query.scan import Scan
from twyman.spec.load import Spec
from twyman.spec.metrics import EventMetric


class Catalogue:
    """Implements `formula.Compiler`. A source is attached when a metric first needs it."""

    def __init__(self, spec: Spec, attach: Callable[[str], Relation]) -> None:
        self.scans: dict[str, Scan] = {}
        self._spec = spec
        self._attach = attach
        self._compiled: dict[str, Formula | QuantileOf] = {}
        self._names = {id(metric): name for name, metric in spec.project.metrics.items()}

    def compile(self, name: str) -> Formula | QuantileOf:
        if name not in self._compiled:
            metric = self._spec.project.metrics[name]
            self._compiled[name] = KINDS[metric.kind](metric, self)
        return self._compiled[name]

    def selection(self, metric: EventMetric) -> Selection:
        scan = self._scan(metric)
        window = None if metric.window is None else metric.window // MICROSECOND
        with self._blaming(metric, "where"):
            return Selection(self._source(metric), scan.filter(metric.where), metric.delay // MICROSECOND, window)

    def number(self, metric: EventMetric, value: str) -> str:
        scan = self._scan(metric)
        with self._blaming(metric, "value"):
            return scan.number(value)

    def anything(self, metric: EventMetric, value: str) -> str:
        scan = self._scan(metric)
        with self._blaming(metric, "value"):
            return scan.anything(value)

    def terms(self, name: str) -> tuple[Term, ...]:
        formula = self.compile(name)
        assert isinstance(formula, Formula), "the spec admits only additive parts"
        return formula.numerator

    def _source(self, metric: EventMetric) -> str:
        return metric.source or next(iter(self._spec.project.sources))

    def _scan(self, metric: EventMetric) -> Scan:
        source = self._source(metric)
        if source not in self.scans:
            self.scans[source] = Scan(self._attach(source))
        return self.scans[source]

    @contextmanager
    def _blaming(self, metric: EventMetric, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._spec.error(("metrics", self._names[id(metric)], key), str(error)) from None
