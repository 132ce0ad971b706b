"""Reports, each computed in a process of its own so that none delays assignment or intake."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial

from twyman.errors import InputError
from twyman.service import analyst, briefing, dashboards, databases, documents, keeping, venue
from twyman.service.analyst import Computed, Format, Inputs, Result, Work
from twyman.service.briefing import Briefing
from twyman.service.collected import Wiring
from twyman.service.documents import Document
from twyman.service.exposures import Exposures
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import BusyError
from twyman.service.workers import MOST_SECONDS, Progress, Workers
from twyman.spec.problem import dotted
from twyman.spec.values import in_zone
from twyman.store import environments
from twyman.store.events import EventLog
from twyman.store.events.snapshots import Uses

MOST_WAITING = 8


class Reports:
    def __init__(self, platform: Platform, log: EventLog, exposures: Exposures, workers: Workers, at_once: int) -> None:
        self._platform, self._log, self._exposures, self._workers = platform, log, exposures, workers
        self._admitted = threading.Semaphore(at_once + MOST_WAITING)
        self._computing = threading.Semaphore(at_once)

    def report(
        self,
        actor: Actor,
        key: str,
        *,
        format: Format = "json",
        run: int | None = None,
        as_of: datetime | None = None,
        reveal: bool = False,
        reason: str = "",
    ) -> bytes:
        """Of the latest run unless another is named, over every event acknowledged before this call.

        A plain report becomes the stored scorecard, so the status never disagrees with it. It waits only for other
        people's reports, and not for the scheduler's.
        """
        with self._turn():
            brief = briefing.prepare(self._platform, actor.environment, key, version=run, as_of=as_of, reveal=reveal)
            if reveal:
                with self._platform.change(actor, reason) as change:
                    change.record("reveal", f"experiments.{key}", run=brief.task.version)
            task = replace(brief.task, format=format, if_unexposed=brief.if_unexposed)
            if (found := self.compute(replace(brief, task=task))) is None:
                raise InputError(brief.if_unexposed)
            if found.packed:
                keeping.succeed(self._platform, brief.attempt, found)
            return found.rendered

    def compute(self, brief: Briefing, most_seconds: float = MOST_SECONDS) -> Computed | None:
        with self._inputs(brief.attempt.place.environment, [(brief.wiring, brief.original)]) as [inputs]:
            found = self._workers.run(partial(analyst.compute, inputs, brief.task), most_seconds=most_seconds)
        self._publish(brief, found)
        return found

    def compute_together(
        self, briefs: Sequence[Briefing], take: Callable[[Computed | InputError | None], None], most_seconds: float
    ) -> None:
        """In one worker, with one read of the logs. They must be `compatible`. `take` gets each answer in turn."""
        waiting = iter(briefs)

        def publish(found: Computed | InputError | None) -> None:
            self._publish(next(waiting), None if isinstance(found, InputError) else found)
            take(found)

        with self._inputs(
            briefs[0].attempt.place.environment, [(each.wiring, each.original) for each in briefs]
        ) as inputs:
            work = [(own, each.task) for own, each in zip(inputs, briefs, strict=True)]
            self._workers.run_each(partial(analyst.compute_each, work), publish, most_seconds)

    def with_logs(
        self, environment: str, document: Document, key: str, work: Work[Result], progress: Progress | None = None
    ) -> Result:
        """Runs `work(document, frames, progress)` in a worker, with the collector's logs filled in. It must pickle."""
        wiring = Wiring(document, documents.validated(document).project, key)
        with self._inputs(environment, [(wiring, None)]) as [inputs]:
            return self._workers.run(partial(analyst.over_logs, inputs, work), progress)

    def _publish(self, brief: Briefing, found: Computed | None) -> None:
        if found:
            dashboards.publish(self._platform, self._workers, brief.attempt, found)

    @contextmanager
    def _inputs(self, environment: str, runs: Sequence[tuple[Wiring, Wiring | None]]) -> Iterator[list[Inputs]]:
        """Over one snapshot, for each run with the one that it replicates."""
        with self._platform.database.reading() as connection:
            kept_from = environments.kept_from(connection, environment)
        operator = self._platform.operator
        connections = [databases.connections(wiring.project, operator) for wiring, _ in runs]
        since = min(_earliest(original or wiring) for wiring, original in runs)
        self._exposures.flush()
        with (
            self._log.snapshot(environment, _joined([wiring.uses() for wiring, _ in runs]), since=since) as logs,
            venue.prepared(operator.analysis) as settings,
        ):
            yield [
                Inputs(
                    wiring.completed(logs) | own,
                    wiring.stand_ins(logs),
                    (*_losses(wiring, kept_from), *wiring.notes(logs)),
                    logs.paths,
                    {dotted(at): path for at, path in documents.paths_in(wiring.project)},
                    self._platform.allowed,
                    original.completed(logs) | databases.connections(original.project, operator) if original else None,
                    settings,
                )
                for (wiring, original), own in zip(runs, connections, strict=True)
            ]

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._admitted.acquire(blocking=False):
            raise BusyError(f"{MOST_WAITING} reports are waiting already. Try again shortly.")
        try:
            with self._computing:
                self._workers.require_open()
                yield
        finally:
            self._admitted.release()


def compatible(one: Uses, other: Uses) -> bool:
    """Whether one snapshot serves both, since they read no property in two ways."""
    return all(other.get(kind, {}).get(name, use) == use for kind in one for name, use in one[kind].items())


def _joined(uses: Sequence[Uses]) -> Uses:
    return {kind: {name: use for each in uses for name, use in each[kind].items()} for kind in uses[0]}


def _earliest(wiring: Wiring) -> float:
    """Before this, nothing that the report reads has happened."""
    experiments = wiring.project.experiments
    plans = [experiments[key] for key in (wiring.key, experiments[wiring.key].replicates) if key in experiments]
    zone = wiring.project.timezone
    return min((in_zone(each.start, zone) - each.pre_period).timestamp() if each.start else -math.inf for each in plans)


def _losses(wiring: Wiring, kept_from: datetime | None) -> Iterator[str]:
    start = wiring.project.experiments[wiring.key].start
    if (
        kept_from
        and start
        and in_zone(start, wiring.project.timezone) < kept_from
        and (wiring.reads_exposures or wiring.sources)
    ):
        yield (
            f"Retention has removed the events before {kept_from:%Y-%m-%d %H:%M} UTC, which is after the start. This "
            "report lacks them, and counts units from a later exposure: do not act on its verdict."
        )
