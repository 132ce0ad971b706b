"""One environment in the watch's process: new rows are read once, and shared among its runs."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twyman.errors import InputError
from twyman.lifecycle import alarms
from twyman.lifecycle.alarms import Contests
from twyman.lifecycle.vitals import Vitals
from twyman.query.formula import Formula
from twyman.service.run_spec import HEAD_START
from twyman.service.watching.followed import Followed, Subject
from twyman.service.watching.index import Index, hashed
from twyman.service.watching.labelling import EVENT, Labeller, instants
from twyman.service.watching.plans import Definition, Plan
from twyman.service.watching.roster import EXPOSURE, SECOND, Links
from twyman.spec.designs.groups import Switchback
from twyman.spec.values import fold
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays

KINDS = ("exposures", "identities", "events")  # in the order that they are taken in

# An event waits for its exposure, or for its link, for at least this long, if there is room.
_KEPT_FOR = 3600 * SECOND
_MOST_KEPT = 500_000

logger = logging.getLogger(__name__)


def microseconds(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)


@dataclass
class _Stream:
    """The latest events of one metric, whoever they belong to."""

    formula: Formula | None = None
    recent: Index = field(default_factory=partial(Index, EVENT))
    room: int = 0
    failure: str | None = None

    def keep(self, events: Array) -> None:
        self.recent.add(events["id"], events)
        if len(self.recent) > self.room:
            self.recent.keep(_newest)
            self.room = 2 * len(self.recent)


class Scene:
    def __init__(self, earliest: int) -> None:
        """Windows that opened before `earliest` are not judged, since some of their events will never be seen."""
        self._earliest = self._looked_at = earliest
        self._links = Links()
        self._runs: dict[str, Followed] = {}
        self._streams: dict[str, _Stream] = {}

    def can_follow(self, plans: Mapping[str, Plan]) -> bool:
        """Not if a run's exclusions have changed, since what was counted cannot be taken back."""
        return all(
            plans[key].experiment.exclude == run.plan.experiment.exclude
            for key, run in self._runs.items()
            if key in plans and plans[key].version == run.plan.version
        )

    def follow(self, plans: Mapping[str, Plan]) -> None:
        kept = {key: run for key, run in self._runs.items() if key in plans and plans[key].version == run.plan.version}
        self._runs = {key: kept.get(key) or Followed(plan) for key, plan in plans.items()}
        for key, run in kept.items():
            run.plan = plans[key]
        wanted = [each.identity for plan in plans.values() for each in plan.watched]
        self._streams = {each: self._streams.get(each) or _Stream() for each in wanted}

    def take(self, kind: str, table: pa.Table) -> None:
        if kind == "identities":
            self._link(table)
            return
        with ExitStack() as stack:
            (self._enrol if kind == "exposures" else self._tally)(table, Labeller(kind, table, stack))

    def look(self, now: int, *, thorough: bool) -> dict[str, Vitals]:
        self._looked_at = now
        for _, subject in self._harmful(lambda run: run.contests(now, thorough=thorough)):
            subject.window.suspect(subject.arm)
        for run, subject in self._harmful(lambda run: run.hearings(now)):
            with _guarding(run):
                run.confirm(subject, now)
        for run in self._runs.values():
            with _guarding(run):
                run.count(now, thorough=thorough)
        return {key: run.vitals(now, self._failure(run.plan)) for key, run in self._runs.items()}

    def _harmful(
        self, contests: Callable[[Followed], Iterator[tuple[Subject, Contests]]]
    ) -> Iterator[tuple[Followed, Subject]]:
        """The clearest first. All the runs' contests are tested at once."""
        found: list[tuple[Followed, Subject, Contests]] = []
        for run in self._runs.values():
            with _guarding(run):
                found += [(run, *each) for each in contests(run)]
        if found:
            p = alarms.harm_p(map_arrays(lambda *arrays: np.concatenate(arrays), *(each for _, _, each in found)))
            for place in sorted(np.flatnonzero(alarms.is_harm(p)), key=p.__getitem__):
                yield found[place][:2]

    def _failure(self, plan: Plan) -> str | None:
        return next(filter(None, (self._streams[each.identity].failure for each in plan.watched)), None)

    def _enrol(self, table: pa.Table, labeller: Labeller) -> None:
        exposures = np.zeros(len(table), EXPOSURE)
        exposures["id"], exposures["warm_up"] = hashed(table["user_id"].to_pylist()), table["warm_up"].to_numpy()
        exposures["time"], exposures["received"] = instants(table["timestamp"]), instants(table["received_at"])
        versions = pc.fill_null(table["version"], -1).to_numpy()
        (keys, key_codes), (variants, variant_codes) = map(labeller.values_in, ("experiment", "variant"))
        for key, run in self._runs.items():
            plan = run.plan
            own = np.flatnonzero(np.array([each == fold(key) for each in keys])[key_codes])
            if not len(own):
                continue
            with _guarding(run):
                arms = {fold(name): place for place, name in enumerate(plan.experiment.arms)}
                rows = exposures[own]
                rows["arm"] = np.array([arms.get(each, -1) for each in variants])[variant_codes[own]]
                counts = (rows["arm"] >= 0) & _is_of_run(plan, versions[own], rows["time"])
                counts &= ~run.is_in_gap(rows["time"])
                for segment in (each.segment for each in plan.experiment.exclude if each.segment):
                    rows["is_excluded"] |= labeller.in_segment(segment)[own]
                if plan.cluster:
                    names, codes = labeller.values_in(plan.cluster)
                    rows["cluster"] = hashed(names)[codes[own]]
                    counts &= np.array([bool(each) for each in names])[codes[own]]
                if plan.exposures.where and not plan.exposures.is_located:
                    counts &= labeller.exposures(plan)[own]
                strangers = run.roster.enrol(rows[counts], may_switch=isinstance(plan.experiment.design, Switchback))
                if plan.drops_crawlers:
                    run.roster.dismiss(rows["id"][labeller.crawlers(plan.exposures.user_agent)[own]])
                self._adopt(run, np.concatenate([strangers, self._spread(run, strangers)]))
                run.failure = None

    def _link(self, table: pa.Table) -> None:
        first, second = (hashed(table[name].to_pylist()) for name in ("user_id", "alias"))
        self._links.add(first, second)
        for run in self._runs.values():
            with _guarding(run):
                self._adopt(run, self._spread(run, np.concatenate([first, second])))

    def _spread(self, run: Followed, ids: Array) -> Array:
        """Links name users, and say nothing about another kind of unit."""
        return run.roster.spread(ids, self._links) if run.plan.experiment.unit == "user" else ids[:0]

    def _adopt(self, run: Followed, ids: Array) -> None:
        """Counts the events that came before these ids had a unit."""
        for definition in run.plan.watched:
            self._add(run, definition, self._streams[definition.identity].recent.find(ids)[1])

    def _tally(self, table: pa.Table, labeller: Labeller) -> None:
        found: dict[str, Array] = {}
        times = instants(table["timestamp"])
        definitions = {each.identity: each for run in self._runs.values() for each in run.plan.watched}
        labelled = {}
        with suppress(Exception):  # each is then tried alone, so that only the broken one fails
            labelled = dict(zip(definitions, labeller.events([*definitions.values()]), strict=True))
        for run in self._runs.values():
            with _guarding(run):
                columns = {source.unit for each in run.plan.watched for source in each.sources.values()}
                heard = [run.hear(labeller.ids_in(column), times) for column in columns]
                for definition in run.plan.watched:
                    if definition.identity not in found:
                        found[definition.identity] = self._label(definition, labeller, labelled)
                    if any(heard) and np.count_nonzero(found[definition.identity]["value"]) < len(table):
                        run.among_others.add(definition.identity)
                    self._add(run, definition, found[definition.identity])

    def _label(
        self, definition: Definition, labeller: Labeller, labelled: Mapping[str, tuple[Formula, Array]]
    ) -> Array:
        stream = self._streams[definition.identity]
        try:
            stream.formula, events = labelled.get(definition.identity) or labeller.events([definition])[0]
        except InputError as error:
            stream.failure = f"{definition.name} cannot be computed on the latest events. {error}"
            return np.empty(0, EVENT)
        stream.failure = None
        stream.keep(events)
        return events

    def _add(self, run: Followed, definition: Definition, events: Array) -> None:
        if len(events) and (formula := self._streams[definition.identity].formula):
            # An event that waited for its exposure or its link has only now arrived.
            events["received"] = np.maximum(events["received"], self._looked_at)
            run.add(definition, formula, events, self._earliest)


@contextmanager
def _guarding(run: Followed) -> Iterator[None]:
    """One broken run does not stall the others."""
    try:
        yield
    except Exception as error:
        if not run.failure and not isinstance(error, InputError):
            logger.exception("The watch failed on one run.")
        run.failure = f"Some rows could not be counted. {error}"


def _is_of_run(plan: Plan, versions: Array, times: Array) -> Array:
    """An exposure without a version is told from an earlier run's by its time."""
    is_own = (versions == plan.version) | (
        (versions < 0) & ((plan.version == 1) | (times >= microseconds(plan.started_at)))
    )
    return np.asarray(is_own & (times >= microseconds(plan.started_at - HEAD_START)))


def _newest(events: Array) -> Array:
    received = events["received"]
    kept = np.zeros(len(events), bool)
    kept[np.argsort(received, kind="stable")[-_MOST_KEPT:]] = True
    return np.asarray(kept & (received >= received.max() - _KEPT_FOR))
