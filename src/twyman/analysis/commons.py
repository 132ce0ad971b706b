"""What the analyses on one engine have in common: the inputs, and whatever has been read from them for all."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sqlglot import exp

from twyman.engines import Engine
from twyman.engines.base import Reads
from twyman.query import exposures
from twyman.query.commons import Staged
from twyman.query.dates import Span
from twyman.query.relation import Field, Relation
from twyman.query.scan import Scan
from twyman.spec.location import Location

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class PooledEvents:
    """A source after the scan that several experiments share."""

    relation: Relation
    keys: Mapping[str, Field]
    stage: str
    holds: frozenset[object]  # as `Scan.needs`
    has_lookalikes: bool  # whether two ids differ only in their spelling, if that is known


@dataclass(frozen=True)
class Pool:
    """Experiments over one exposure log, whose rows have been read together."""

    log: Relation
    unit: Field
    keys: frozenset[str]
    span: Span  # of the events
    spellings: frozenset[str]  # of the experiments whose exposures are held
    exposures: Staged
    people: str | None  # the stage that numbers the ids. None where they are joined as they are
    sources: list[PooledEvents] = field(default_factory=list)

    def events(self, scan: Scan, keys: Mapping[str, Field], span: Span) -> PooledEvents | None:
        """The shared scan, if it has all that this one needs."""
        alike = (each for each in self.sources if each.relation is scan.reader.relation and each.keys == keys)
        return next((each for each in alike if scan.needs <= each.holds and self.span.covers(span)), None)


class Commons:
    """An analysis that runs alone has one too, with no pools."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.pools: list[Pool] = []
        self._attached: list[tuple[tuple[int, Location], Relation]] = []
        self._frames: list[object] = []  # kept alive, since they are told apart by identity
        self._found: dict[Hashable, tuple[Relation, Any]] = {}
        self._numbers = itertools.count()

    def attach(self, location: Location) -> Relation:
        wanted = id(location.frame), replace(location, frame=None)
        if not (found := [relation for known, relation in self._attached if known == wanted]):
            self._attached.append((wanted, self.engine.attach(location)))
            self._frames.append(location.frame)
            return self._attached[-1][1]
        return found[0]

    def once(self, relation: Relation, what: Hashable, find: Callable[[], _Found]) -> _Found:
        """Something about a relation that is found only the first time it is asked for."""
        if (key := (id(relation), what)) not in self._found:
            self._found[key] = relation, find()
        found: _Found = self._found[key][1]
        return found

    def stage(self, stem: str, query: exp.Query, reads: Reads = "often") -> str:
        """A stage that lasts as long as the engine."""
        self.engine.stage(name := f"shared{next(self._numbers)}_{stem}", query, reads)
        return name

    def scan(self, relation: Relation) -> Scan:
        """All scans of a relation give a filter the same codes, and a value the same column."""
        return Scan(relation, self.once(relation, "scan", lambda: Scan(relation)))

    def tally(self, log: Relation, fields: Mapping[str, Field]) -> str:
        """A stage with the number of exposures for each spelling of an experiment."""
        return self.once(
            log, ("tally", fields["experiment"]), lambda: self.stage("tally", exposures.tally(log, fields))
        )

    def spellings(self, log: Relation, fields: Mapping[str, Field], keys: Iterable[str]) -> tuple[list[str], int]:
        """How a log spells these experiments, and how many of its rows are of others."""
        found = self.engine.fetch(exposures.spellings(self.tally(log, fields), keys))
        counts = dict(zip(found["experiment"].tolist(), found["n"].tolist(), strict=True))
        others = int(counts.pop(None, 0))
        return sorted(counts), others

    def running(self, log: Relation, fields: Mapping[str, Field], span: Span) -> list[str]:
        """The spellings of the experiments that have an exposure in a span."""
        query = exposures.running(self.tally(log, fields), log, fields, span)
        return sorted(self.engine.fetch(query)["experiment"].tolist())
