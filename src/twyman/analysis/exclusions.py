"""What is left out by the units' first exposures alone: the spec's exclusions, testers and known crawlers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from sqlglot import exp

from twyman.analysis import crawlers, grids
from twyman.analysis.logs import Logs
from twyman.analysis.timeline import instant, spoken
from twyman.checks.census import Removal
from twyman.engines import Engine
from twyman.query import population, sql
from twyman.query.events import Labelled
from twyman.query.population import LEAVING
from twyman.query.relation import As, Field, lookup
from twyman.query.units import UNITS, Enrolment
from twyman.scorecard import Excluded
from twyman.spec.population import Exclusion
from twyman.spec.serving_rules import testers_of
from twyman.stats.moments import Array
from twyman.wording import counted, listed

_AGENT = "user_agent"


class Exclusions:
    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._engine = logs.job.engine
        zone = logs.spec.project.timezone
        self._ranges = {
            place: (instant(each.start, zone), instant(each.end, zone))
            for place, each in enumerate(logs.plan.exclude)
            if each.start and each.end
        }
        self._columns = {name: f"excluded{n}" for n, name in enumerate(self._segments())}
        self._listed: list[Excluded] = []
        self.fields = dict(self._fields())  # what `seen` must carry

    @property
    def gaps(self) -> tuple[tuple[int, int], ...]:
        return tuple(self._ranges.values())

    def apply(self, enrolment: Enrolment) -> tuple[Removal, ...]:
        """Narrows the stage `units`. The stages `seen` and `firsts` must exist."""
        removals = []
        for place, each in enumerate(self._logs.plan.exclude):
            what = self._described(place, each)
            if place in self._ranges:
                found = self._engine.fetch(population.only_between(enrolment.arms, *self._ranges[place]))
                by_arm = np.bincount(found["arm"].astype(int), found["n"], len(enrolment.arms))
            else:
                removals.append(Removal(f"the exclusion of {what}", None, self._remove(self._picked(each), enrolment)))
                by_arm = removals[-1].units.sum(0)
            self._listed.append(Excluded(what, each.reason, dict(zip(enrolment.arms, map(int, by_arm), strict=True))))
        if testers := testers_of(
            self._logs.spec.project.experiments, self._logs.key
        ):  # a browser is not told who they are, so it enrols them
            removals.append(Removal("the list of `overrides`", None, self._remove(self._named(testers), enrolment)))
        if _AGENT in self.fields:
            known = population.entered_with(population.is_crawler(_AGENT, crawlers.pattern()))
            removals.append(Removal("the list of crawlers' user agents", "bots", self._remove(known, enrolment)))
        return tuple(removals)

    def report(self, sources: Iterable[Labelled]) -> tuple[Excluded, ...]:
        stages, found = [each.stage for each in sources], list(self._listed)
        for place, span in self._ranges.items():
            events = sum(int(self._engine.fetch(population.events_between(each, *span))["n"][0]) for each in stages)
            found[place] = replace(found[place], events=events)
        return tuple(found)

    def _segments(self) -> list[str]:
        return list(dict.fromkeys(name for each in self._logs.plan.exclude for name in each.segment))

    def _fields(self) -> Iterator[tuple[str, Field]]:
        logs, declared = self._logs, self._logs.spec.project.exposures
        for name, column in self._columns.items():
            yield column, Field(logs.column(logs.exposures, ("experiments", logs.key), "exclude", name).name, As.TEXT)
        is_there = _AGENT in declared.model_fields_set or lookup(logs.exposures, declared.user_agent)
        if is_there and logs.spec.project.bots.user_agents:
            yield _AGENT, Field(logs.column(logs.exposures, ("exposures",), _AGENT, declared.user_agent).name, As.TEXT)

    def _named(self, ids: Sequence[str]) -> exp.Query:
        return population.named(ids, in_blocks=self._logs.switchback is not None)

    def _picked(self, exclusion: Exclusion) -> exp.Query:
        if exclusion.units:
            return self._named(exclusion.units)
        tests = [population.has_value(self._columns[name], values) for name, values in exclusion.segment.items()]
        return population.entered_with(sql.all_of(tests))

    def _remove(self, units: exp.Query, enrolment: Enrolment) -> Array:
        counts = leaving(self._engine, units, enrolment)
        self._engine.stage(UNITS, population.without(enrolment))
        return counts

    def _described(self, place: int, exclusion: Exclusion) -> str:
        if place in self._ranges:
            return "the time from {} to {}".format(*map(spoken, self._ranges[place]))
        if exclusion.units:
            return counted(len(set(exclusion.units)), "listed unit")
        return " with ".join(f"{name} = {listed(values)}" for name, values in exclusion.segment.items())


def leaving(engine: Engine, units: exp.Query, enrolment: Enrolment, stage: str = LEAVING) -> Array:
    """Stages some units, and counts them by [phase, arm]."""
    engine.stage(stage, units)
    shape = enrolment.phases, len(enrolment.arms)
    return grids.scatter(engine.fetch(population.count(stage, enrolment)), "n", (1, shape[0] * shape[1])).reshape(shape)
