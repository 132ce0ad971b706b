"""Computes the scorecards that are due. Those that nothing waits for share a worker and its read of the logs."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from twyman.errors import InputError
from twyman.lifecycle import batches, cadence, ramp
from twyman.lifecycle.cadence import Speed
from twyman.lifecycle.ramp import Evidence
from twyman.lifecycle.run import Run
from twyman.service import briefing, keeping
from twyman.service.analyst import Computed
from twyman.service.autopilot import Autopilot
from twyman.service.briefing import Briefing
from twyman.service.live import Live
from twyman.service.platform import Platform
from twyman.service.reports import Reports, compatible
from twyman.service.scorecards import place_of
from twyman.service.workers import Workers
from twyman.service.workspace import Workspace
from twyman.store import scorecards as store
from twyman.store.events.snapshots import Uses
from twyman.store.scorecards import Place, Standing

MOST_SECONDS: dict[Speed, float] = {"hourly": 900, "daily": 3600}
MOST_TOGETHER = 16
_AFTER_THE_END = timedelta(days=7)  # for how long a run that has ended may still get a scorecard unasked

_Outcome = Callable[[], tuple[keeping.Attempt, Computed | None]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Due:
    place: Place
    speed: Speed
    standing: Standing
    mark: str | None = None
    of_warm_up: bool = False
    is_wanted: bool = False  # a ramp, a bandit or a person waits for it


class _OvertakenError(Exception):
    """Something more pressing ends a worker between two scorecards."""


class Refresher:
    def __init__(
        self, platform: Platform, live: Live, autopilot: Autopilot, reports: Reports, workers: Workers
    ) -> None:
        self._platform, self._live, self._autopilot = platform, live, autopilot
        self._reports, self._workers = reports, workers
        self._lock = threading.Lock()
        self._in_hand: set[Place] = set()
        self._go_alone: set[Place] = set()  # they were in a worker that failed
        self.outcomes: Counter[tuple[Speed, str]] = Counter()
        self.waiting: dict[Speed, int] = dict.fromkeys(MOST_SECONDS, 0)

    def refresh_next(self, speed: Speed) -> Due | None:
        """Those that something waits for come first, and then the one that was tried longest ago."""
        with self._lock:
            queue = self._queue(speed)
            self.waiting[speed] = max(len(queue) - 1, 0)
            if not queue:
                return None
            due = queue[0]
            alike = [
                each for each in queue if each.place.environment == due.place.environment and self._can_share(each)
            ]
            taken = alike[:MOST_TOGETHER] if self._can_share(due) else [due]
            self._in_hand.update(each.place for each in taken)
        try:
            if len(taken) == 1 or not self._attempt_together(taken):
                self._attempt(due, partial(self._compute, due, speed))
        finally:
            self._in_hand.difference_update(each.place for each in taken)
        return due

    def _queue(self, speed: Speed) -> list[Due]:
        free = (each for each in self._due() if each.speed == speed and each.place not in self._in_hand)
        return sorted(free, key=lambda each: (not each.is_wanted, _seconds(each.standing.attempts.tried_at)))

    def _can_share(self, due: Due) -> bool:
        return not (due.is_wanted or due.standing.attempts.failures or due.place in self._go_alone)

    def _attempt_together(self, taken: Sequence[Due]) -> bool:
        """Whether any was attempted. Those that are not reached stay due."""
        speed, waiting = taken[0].speed, self._briefs(taken)
        if (count := len(waiting)) < 2:
            return False
        with_news: list[tuple[Due, _Outcome]] = []

        def take(found: Computed | InputError | None) -> None:
            due, brief = waiting.pop(0)
            outcome = partial(_outcome, brief, found)
            if isinstance(found, Computed) and _needs_more(due, found):
                with_news.append((due, outcome))  # a full scorecard follows, once this worker's memory is free
            else:
                self._attempt(due, outcome)
            if waiting and self._is_overtaken(speed, [each.place for each, _ in (*waiting, *with_news)]):
                raise _OvertakenError

        try:
            self._reports.compute_together([brief for _, brief in waiting], take, MOST_SECONDS[speed])
        except _OvertakenError:
            pass
        except Exception as error:
            if not isinstance(error, InputError):
                logger.exception("Scorecards that were computed together failed. Each will be tried alone.")
            self._go_alone.update(due.place for due, _ in waiting)
        for due, outcome in with_news:
            self._attempt(due, outcome)
        return len(waiting) < count

    def _briefs(self, taken: Sequence[Due]) -> list[tuple[Due, Briefing]]:
        """Of those that one snapshot can serve."""
        found = []
        uses: list[Uses] = []
        for due in taken:
            try:
                brief = self._brief(due, due.speed)
                own = brief.wiring.uses()
            except Exception:  # which its own attempt records
                self._go_alone.add(due.place)
                continue
            if all(compatible(own, each) for each in uses):
                found.append((due, brief))
                uses.append(own)
        return found

    def _is_overtaken(self, speed: Speed, own: Sequence[Place]) -> bool:
        """Whether something now waits for a scorecard of this speed, or for one that is held here."""
        return any(
            each.is_wanted and (each.place in own or (each.speed == speed and each.place not in self._in_hand))
            for each in self._due()
        )

    def _attempt(self, due: Due, compute: _Outcome) -> None:
        self._go_alone.discard(due.place)
        keeping.begin(self._platform, due.place)
        try:
            attempt, found = compute()
            if found and _needs_more(due, found):
                attempt, found = self._compute(due, "daily")
            keeping.succeed(self._platform, attempt, found)
        except Exception as error:
            if not isinstance(error, InputError):
                logger.exception("The scorecard of %s in %s failed.", due.place.experiment, due.place.environment)
            self.outcomes[due.speed, "failed"] += 1
            with suppress(InputError):
                self._workers.require_open()  # a server that stops has not failed
                told = (
                    str(error) if isinstance(error, InputError) else "The analysis failed. The server's log says why."
                )
                keeping.fail(self._platform, due.place, told)
        else:
            self.outcomes[due.speed, "stored" if found else "empty"] += 1

    def _compute(self, due: Due, speed: Speed) -> tuple[keeping.Attempt, Computed | None]:
        brief = self._brief(due, speed)
        return brief.attempt, self._reports.compute(brief, MOST_SECONDS[speed])

    def _brief(self, due: Due, speed: Speed) -> Briefing:
        place = due.place
        brief = briefing.prepare(
            self._platform,
            place.environment,
            place.experiment,
            version=place.run or None,
            is_full=speed == "daily",
            of_warm_up=due.of_warm_up,
        )
        return replace(brief, attempt=replace(brief.attempt, mark=due.mark))

    def _due(self) -> Iterator[Due]:
        now = self._platform.clock()
        for environment, edition in self._live.editions.items():
            workspace = edition.workspace
            recent = {
                key: run
                for key, run in workspace.runs.items()
                if (not run.ended_at or now - run.ended_at < _AFTER_THE_END)
                and ("experiments", key) in workspace.bodies
            }
            with self._platform.database.reading() as connection:
                found = store.of_latest_runs(connection, environment, list(recent))
            for key, run in recent.items():
                place = place_of(environment, key, run)
                yield from self._due_of(workspace, run, place, found.pop(place, Standing()), now)
            for place, standing in found.items():
                if standing.attempts.requested_at and cadence.may_try(standing.attempts, now):
                    yield Due(place, "daily", standing, is_wanted=True)

    def _due_of(self, workspace: Workspace, run: Run, place: Place, standing: Standing, now: datetime) -> Iterator[Due]:
        plan, evidence = workspace.experiment(run.experiment), self._autopilot.evidence(workspace, run, standing)
        is_requested, is_unwatched = standing.attempts.requested_at is not None, ramp.needs_scorecards(evidence)
        if run.is_warming_up and not (is_unwatched or is_requested or standing.attempts.failures):
            return
        is_wanted = bool(standing.headline and not evidence.headline) or ramp.wants_scorecard(plan, run, evidence, now)
        if since := batches.awaited_since(plan, run, now):
            is_wanted |= _seconds(standing.attempts.checked_at) < _seconds(since)
        lag = max((each.lag for each in workspace.project.sources.values()), default=timedelta(0))
        mark = None if is_unwatched else _mark(evidence)
        if speed := cadence.due(run, standing.attempts, lag, now, is_wanted=is_wanted, mark=mark):
            yield Due(place, speed, standing, mark, run.is_warming_up, is_wanted or is_requested)


def _outcome(brief: Briefing, found: Computed | InputError | None) -> tuple[keeping.Attempt, Computed | None]:
    if isinstance(found, InputError):
        raise found
    return brief.attempt, found


def _needs_more(due: Due, found: Computed) -> bool:
    return due.speed == "hourly" and _is_news(found, due.standing)


def _is_news(found: Computed, standing: Standing) -> bool:
    """Some checks need the segments, so only a full scorecard may change a verdict."""
    return not found.headline.is_warm_up and (
        standing.headline is None or found.headline.decisions != standing.headline.decisions
    )


def _mark(evidence: Evidence) -> str | None:
    vitals = evidence.vitals
    if vitals is None or vitals.failure:
        return None
    return f"{sum(vitals.units.values())} {vitals.last_exposure} {vitals.last_event}"


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0
