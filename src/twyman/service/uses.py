"""Which properties and attributes a project reads, and whether as numbers or as text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from twyman.errors import InputError
from twyman.query.expression import Reader
from twyman.query.relation import As, Column, Field, Holds, plain_name
from twyman.spec.designs.groups import Grouped
from twyman.spec.metrics import Distinct, EventMetric, Funnel, KeyShare, Mean, Quantile, Sum
from twyman.spec.project import Project
from twyman.store.events.columns import Use
from twyman.store.events.snapshots import Uses

Binding = Callable[[Reader, str], object]

# Where a property is read in two ways, the earlier wins: text among numbers would stop the analysis.
_USES: dict[As, Use] = {As.NUMBER: "number", As.BOOLEAN: "boolean", As.TEXT: "text"}


def uses_of(project: Project, source: str = "events") -> Uses:
    """`source` is the project's name for the collector's events."""
    events = [pair for binding, text in _over_events(project, source) if text for pair in _read(binding, text)]
    exposures = list(_read(Reader.condition, project.exposures.where)) if project.exposures.where else []
    for experiment in project.experiments.values():
        excluded = [name for exclusion in experiment.exclude for name in exclusion.segment]
        exposures += [(name, As.TEXT) for name in (*experiment.segments, *excluded)]
        exposures += [(name, None) for name in experiment.covariates]
        if isinstance(experiment.design, Grouped) and experiment.design.by:
            exposures.append((experiment.design.by, As.TEXT))
    return {"events": _settled(events), "exposures": _settled(exposures)}


def _over_events(project: Project, source: str) -> Iterator[tuple[Binding, str | None]]:
    for picker in (project.bots.rate, *(experiment.trigger for experiment in project.experiments.values())):
        if picker and picker.source in (None, source):
            yield Reader.condition, picker.where
    for metric in project.metrics.values():
        if isinstance(metric, EventMetric) and metric.source in (None, source):
            yield Reader.condition, metric.where
            match metric:
                case Sum() | Mean() | Quantile():
                    yield Reader.number, metric.value
                case Distinct():
                    yield Reader.anything, metric.value
                case Funnel():
                    yield from ((Reader.condition, step) for step in metric.steps.values())
                case KeyShare():
                    yield Reader.anything, metric.per
                    yield Reader.condition, metric.followed_by or metric.not_followed_by


@dataclass
class _Supposed:
    """A relation that has whichever columns an expression names."""

    columns: Sequence[Column]
    label: str = ""

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        raise TypeError("a supposed relation has no rows")


def _read(binding: Binding, text: str) -> Iterator[tuple[str, As | None]]:
    """A reading is the expression's own demand if it is the same whatever the column holds."""
    readings: list[set[Field]] = []
    # The analysis explains an expression that is wrong.
    with suppress(InputError, sqlglot.errors.SqlglotError, RecursionError):
        tree = sqlglot.parse_one(text, dialect="duckdb")
        # As in `unit price`, which is a column's bare name.
        nodes = [exp.column(text)] if isinstance(tree, exp.Alias) else tree.find_all(exp.Column)
        names = {plain_name(".".join(part.name for part in node.parts)) for node in nodes}
        for holds in (Holds.TEXT, Holds.NUMBER):
            reader = Reader(_Supposed([Column(name, holds) for name in names]))
            binding(reader, text)
            readings.append(set(reader.names))
        yield from ((field.column, field.reading if field in readings[1] else None) for field in readings[0])


def _settled(pairs: Sequence[tuple[str, As | None]]) -> dict[str, Use]:
    readings: dict[str, set[As | None]] = defaultdict(set)
    for name, reading in pairs:
        readings[plain_name(name)].add(reading)
    return {name: next((_USES[each] for each in _USES if each in found), "any") for name, found in readings.items()}
