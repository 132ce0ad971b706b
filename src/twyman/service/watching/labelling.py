"""Which of some new rows count for a metric, and with what value, by the same SQL as a scorecard."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twyman.analysis import crawlers
from twyman.engines import Engine, open_engine
from twyman.query import events, sql
from twyman.query.catalogue import Catalogue
from twyman.query.cells import MISSING
from twyman.query.formula import Filter, Formula
from twyman.query.relation import As, Field, Relation, plain_name, require
from twyman.query.scan import Scan
from twyman.service.uses import uses_of
from twyman.service.watching.index import hashed
from twyman.service.watching.plans import Definition, Plan
from twyman.spec.load import Spec
from twyman.spec.location import Location
from twyman.spec.project import Project
from twyman.spec.values import fold
from twyman.stats.moments import Array
from twyman.store.events import rows
from twyman.store.events.columns import Columns, Use
from twyman.store.events.properties import Properties, column_name

EVENT = np.dtype([("id", "i8"), ("measure", "i2"), ("value", "f8"), ("time", "i8"), ("received", "i8")])

_ROW = "twyman row"  # no property's column has a space
_ALWAYS = events.Clock(0, 0, 2**62)

_Test = tuple[Filter, str | None]  # and the column of its value


class _Wanted(NamedTuple):
    definition: int
    measure: int
    unit: str  # its column
    test: _Test


def instants(column: pa.ChunkedArray) -> Array:
    return np.asarray(column.cast(pa.int64()).to_numpy())


class Labeller:
    """Of one table of new rows. `stack` closes its engine, which would otherwise keep every table."""

    def __init__(self, kind: str, table: pa.Table, stack: ExitStack) -> None:
        self._kind, self._table, self._stack = kind, table, stack
        self._relations: dict[str, Relation] = {}
        self._ids: dict[str, Array] = {}
        self._crawlers: dict[str, Array] = {}

    def events(self, definitions: Sequence[Definition]) -> list[tuple[Formula, Array]]:
        """Each metric's formula, and an EVENT for each of its measures that a row counts for.

        Metrics that read the same columns share one pass over the rows.
        """
        scans: dict[int, Scan] = {}

        def shared(relation: Relation) -> Scan:
            return scans.setdefault(id(relation), Scan(relation))

        formulas: list[Formula] = []
        passes: dict[tuple[Scan, str], list[_Wanted]] = defaultdict(list)  # by scan and column of time
        for number, definition in enumerate(definitions):
            spec = Spec(definition.project, Path(), "The server's definitions")
            catalogue = Catalogue(spec, partial(self._source, definition), shared)
            formula = catalogue.compile(definition.name)
            assert isinstance(formula, Formula)
            formulas.append(formula)
            for place, measure in enumerate(formula.measures):
                selection = measure.selection
                assert selection
                source = definition.sources[selection.source]
                wanted = _Wanted(number, place, source.unit, (selection.filter, measure.value))
                passes[catalogue.scans[selection.source], source.time].append(wanted)
        found: list[list[Array]] = [[] for _ in definitions]
        for (scan, time), asked in passes.items():
            for each, met in zip(asked, self._meeting(scan, time, [each.test for each in asked]), strict=True):
                own = np.empty(len(met["unit"]), EVENT)
                own["id"], own["received"] = self.ids_in(each.unit)[met["unit"]], self._received[met["unit"]]
                own["measure"], own["value"], own["time"] = each.measure, met["value"], met["event_time"]
                found[each.definition].append(own)
        return list(zip(formulas, map(np.concatenate, found), strict=True))

    def exposures(self, plan: Plan) -> Array:
        """A mask of the rows that meet the plan's `exposures.where`."""
        project = Project.model_construct(exposures=plan.exposures, experiments={})
        scan = Scan(self._attach(uses_of(project)["exposures"], plan.timezone))
        [met] = self._meeting(scan, "timestamp", [(scan.filter(plan.exposures.where), None)])
        return np.isin(np.arange(len(self._table)), met["unit"])

    def crawlers(self, attribute: str) -> Array:
        """A mask of the exposures whose user agent is a known crawler's."""
        if attribute not in self._crawlers:
            agents = self._properties.column(column_name(self._kind, attribute) or "", "text")
            known = distinct = agents.drop_null().unique()
            if len(distinct):
                known = distinct.filter(pc.match_substring_regex(distinct, crawlers.pattern()))
            self._crawlers[attribute] = pc.is_in(agents, known).to_numpy(zero_copy_only=False)
        return self._crawlers[attribute]

    def in_segment(self, segment: Mapping[str, Sequence[str]]) -> Array:
        """A mask of the rows that have one of the values in each of these columns."""
        met = np.ones(len(self._table), bool)
        for name, values in segment.items():
            distinct, codes = self.values_in(name)
            met &= np.isin(distinct, [fold("" if each == MISSING else each) for each in values])[codes]
        return met

    def values_in(self, name: str) -> tuple[list[str], Array]:
        """A column's distinct values, without case and surrounding spaces, and each row's place among them."""
        encoded = self._text(name).fill_null("").dictionary_encode()
        return [fold(each) for each in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()

    def _text(self, name: str) -> pa.Array:
        if plain_name(name) in rows.schema(self._kind).names:
            return self._table[plain_name(name)].cast(pa.string()).combine_chunks()
        return self._properties.column(column_name(self._kind, name) or "", "text")

    def _meeting(self, scan: Scan, time: str, tests: Sequence[_Test]) -> list[dict[str, Array]]:
        """Each row stands for a unit of its own, since its real unit differs from run to run."""
        relation = scan.reader.relation
        keys = {"id": Field(_ROW, As.INTEGER), "t": Field(require(relation, time, "the key `time`").name, As.INSTANT)}
        self._engine.stage("labelled", events.labelled(scan, keys, _ALWAYS, self._directory, ages=False))
        queries = []
        for number, (condition, value) in enumerate(tests):
            columns = sql.cols(["unit", "event_time"]) | {"value": sql.col(value) if value else sql.lit(1)}
            where = [*events.meets(condition), *(sql.not_null(each.copy()) for each in columns.values())]
            queries.append(sql.select(columns | {"test": sql.lit(number)}, "labelled", where=where))
        met = self._engine.fetch(sql.union_all(queries))
        sizes = np.bincount(met["test"], minlength=len(tests))
        places = np.split(np.argsort(met["test"], kind="stable"), sizes.cumsum()[:-1])
        return [{name: column[own] for name, column in met.items()} for own in places]

    @cached_property
    def _engine(self) -> Engine:
        return self._stack.enter_context(closing(open_engine()))

    @cached_property
    def _directory(self) -> str:
        numbers = self._attach({}, "UTC").read({name: Field(_ROW, As.INTEGER) for name in ("id", "unit")})
        self._engine.stage("directory", sql.select(sql.cols(["id", "unit"]) | {"t": sql.lit(0)}, numbers))
        return "directory"

    @cached_property
    def _properties(self) -> Properties:
        return Properties(self._kind, self._table)

    @cached_property
    def _received(self) -> Array:
        return instants(self._table["received_at"])

    def _source(self, definition: Definition, name: str) -> Relation:
        return self._attach(definition.uses[name], definition.timezone)

    def _attach(self, uses: Mapping[str, Use], timezone: str) -> Relation:
        columns = Columns(self._kind)
        for name in columns.require(uses):
            columns.by_name[name].observe(self._properties.types(name))
        if (key := repr((columns.by_name, timezone))) not in self._relations:
            table = columns.conform(self._table, self._properties if columns.by_name else None)
            table = table.append_column(_ROW, pa.array(np.arange(len(table))))
            self._relations[key] = self._engine.attach(Location(self._kind, frame=table, timezone=timezone))
        return self._relations[key]

    def ids_in(self, name: str) -> Array:
        """An event without the property is matched by the id given to `track`."""
        if name not in self._ids:
            self._ids[name] = hashed(pc.coalesce(self._text(name), self._table["user_id"]).to_pylist())
        return self._ids[name]
