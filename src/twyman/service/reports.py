"""Reports, each computed in a process of its own so that none delays assignment or intake."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from twyman.service import analyst, documents
from twyman.service.analyst import Format, Task
from twyman.service.collected import Wiring
from twyman.service.exposures import Exposures
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import BusyError, NotFoundError
from twyman.service.run_spec import HEAD_START, run_spec
from twyman.service.workers import Workers
from twyman.service.workspace import Workspace
from twyman.spec.problem import dotted
from twyman.spec.values import in_zone
from twyman.store import environments, runs
from twyman.store.events import EventLog
from twyman.store.runs import Run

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
        """Of the latest run unless another is named, over every event acknowledged before this call."""
        with self._turn():
            with self._platform.database.reading() as connection:
                workspace = Workspace.load(connection, actor.environment)
                workspace.require("experiments", key)
                chosen = _chosen(key, runs.of(connection, actor.environment, key), run)
                kept_from = environments.kept_from(connection, actor.environment)
            document = run_spec(workspace, key, chosen)
            wiring = Wiring(document, documents.validated(document).project, key)
            version = chosen.served.version if chosen else None
            if reveal:
                with self._platform.change(actor, reason) as change:
                    change.record("reveal", f"experiments.{key}", run=version)
            self._exposures.flush()
            with self._log.snapshot(actor.environment, wiring.uses(), since=_earliest(wiring)) as logs:
                task = Task(
                    wiring.completed(logs),
                    key,
                    as_of or self._platform.clock() + HEAD_START,
                    reveal,
                    format,
                    notes=(*_losses(wiring, kept_from), *wiring.notes(logs)),
                    logs=logs.paths,
                    frames=wiring.stand_ins(logs),
                    outside=_outside(wiring),
                    allowed=self._platform.allowed,
                    version=version,
                    if_unexposed=_unexposed(key, chosen) if wiring.reads_exposures else None,
                )
                return self._compute(task)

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

    def _compute(self, task: Task) -> bytes:
        return self._workers.run(partial(analyst.compute, task))


def _chosen(key: str, found: list[Run], version: int | None) -> Run | None:
    if version is not None and not 1 <= version <= len(found):
        raise NotFoundError(f"{key} has no run {version}. `twyman status {key}` lists its runs.")
    return found[(version or 0) - 1] if found else None


def _earliest(wiring: Wiring) -> float:
    """Before this, nothing that the report reads has happened."""
    experiments = wiring.project.experiments
    plans = [experiments[key] for key in (wiring.key, experiments[wiring.key].replicates) if key in experiments]
    zone = wiring.project.timezone
    return min((in_zone(each.start, zone) - each.pre_period).timestamp() if each.start else -math.inf for each in plans)


def _outside(wiring: Wiring) -> dict[str, str]:
    return {dotted(at): path for at, path in documents.paths_in(wiring.project)}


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


def _unexposed(key: str, run: Run | None) -> str:
    if run is None:
        return f"{key} has not started, so there is nothing to report. `twyman start {key}` starts it."
    if run.is_warming_up:
        return (
            f"{key} is warming up, and those exposures are not analysed. `twyman share {key} SHARE` ends the warm-up."
        )
    return (
        f"Run {run.served.version} of {key} has no exposure{' yet' if run.is_running else ''}. One is logged when the "
        "application assigns an enrolled unit with a key of this environment; `twyman explain UNIT` says who is."
    )
