"""Stored scorecards: the last good one of each run, its official looks, and what became of the latest attempt."""

import zlib
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from twyman.lifecycle import cadence
from twyman.lifecycle.course import Incident
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.looks import Ledger
from twyman.lifecycle.run import Run
from twyman.scorecard import Scorecard, Verdict
from twyman.service import aborted
from twyman.service.packing import unpack
from twyman.service.platform import Platform
from twyman.store import runs
from twyman.store import scorecards as store
from twyman.store.scorecards import Place, Standing

HIDDEN = "Its figures are hidden, because a check has failed since."
WITH_FIGURES = ("loss", "too_large", "harm")  # the triggers whose evidence is a result


@dataclass(frozen=True)
class Stored:
    scorecard: Scorecard
    computed_at: datetime
    run: int  # 0 for an experiment that was never started here
    revision: int  # of its official looks
    is_stale: bool  # its definitions have changed since, or the run has ended or lost an arm
    error: str | None  # why the latest attempt to refresh it failed
    is_full: bool  # with every metric and segment


@dataclass(frozen=True)
class Latest:
    """Of a run's latest scorecard, all but the figures."""

    verdicts: dict[str, Verdict]  # by treatment
    health: str | None  # pass, warn or block. None, like the rest, until there is a scorecard
    units: dict[str, int]
    complete: float | None  # the share of its planned days that has passed
    computed_at: datetime | None
    run: int
    revision: int
    is_stale: bool
    error: str | None
    retry_at: datetime | None
    is_refreshing: bool  # a refresh was asked for, and has not finished


def latest(platform: Platform, environment: str, key: str, *, full: bool = False) -> Stored | None:
    """Of the latest run. An hourly scorecard has no diagnostics or segments; `full` passes over it."""
    return next(iter(_stored(platform, environment, key, full=full, limit=1)), None)


def history(platform: Platform, environment: str, key: str) -> list[Stored]:
    """The last full scorecard of each of the latest days, the newest first."""
    return _stored(platform, environment, key, full=True, limit=store.KEPT[True])


def verdicts(platform: Platform, environment: str) -> dict[str, Latest]:
    """By experiment, for those that have a scorecard or have tried to. No report is unpacked."""
    with platform.database.reading() as connection:
        found = store.of_latest_runs(connection, environment)
        oldest = min((each.basis for each in found.values() if each.headline), default=None)
        edited = {} if oldest is None else store.edited_since(connection, environment, oldest)
        started = runs.latest(connection, environment)
    return {
        place.experiment: _latest(place, each, started.get(place.experiment), edited) for place, each in found.items()
    }


def of_run(connection: Connection, environment: str, key: str, run: Run | None) -> Latest:
    place = place_of(environment, key, run)
    standing = store.standing(connection, place)
    return _latest(place, standing, run, store.edited_since(connection, environment, standing.basis))


def looks(platform: Platform, environment: str, key: str) -> Ledger:
    """The latest run's official looks, and their revisions. A block withholds them."""
    with platform.database.reading() as connection:
        place = place_of(environment, key, runs.last(connection, environment, key))
        return Ledger() if is_blocked(connection, environment, key) else store.ledger(connection, place)


def is_blocked(connection: Connection, environment: str, key: str) -> bool:
    """Whether a failed check hides the latest run's results, and so every figure that was taken from them."""
    return of_run(connection, environment, key, runs.last(connection, environment, key)).health == "block"


def request_refresh(platform: Platform, environment: str, key: str) -> None:
    """The scheduler computes a full scorecard next, ahead of those that are only due."""
    platform.workspace(environment).require("experiments", key)
    with platform.database.writing() as connection:
        place = place_of(environment, key, runs.last(connection, environment, key))
        standing = store.standing(connection, place)
        store.save(
            connection, place, replace(standing, attempts=replace(standing.attempts, requested_at=platform.clock()))
        )


def place_of(environment: str, key: str, run: Run | None) -> Place:
    return Place(environment, key, run.served.version if run else 0)


def aborts_since(run: Run | None, moment: datetime) -> tuple[Incident, ...]:
    return tuple(each for each in run.course.aborts if each.time >= moment) if run else ()


def _stored(platform: Platform, environment: str, key: str, *, full: bool, limit: int) -> list[Stored]:
    with platform.database.reading() as connection:
        run = runs.last(connection, environment, key)
        place = place_of(environment, key, run)
        standing, found = store.standing(connection, place), store.newest(connection, place, full=full, limit=limit)
        edited = store.edited_since(connection, environment, found[-1].basis) if found else {}
    return [
        Stored(
            aborted.overtaken(unpack(zlib.decompress(each.packed)), aborts_since(run, each.computed_at)),
            each.computed_at,
            place.run,
            each.revision,
            _is_edited(standing, each.basis, edited) or _is_overtaken(run, each.computed_at),
            standing.attempts.error,
            each.is_full,
        )
        for each in found
    ]


def _latest(place: Place, standing: Standing, run: Run | None, edited: dict[tuple[str, str], int]) -> Latest:
    attempts, headline = standing.attempts, standing.headline
    shown: Headline | None = None if headline is None or headline.is_warm_up else headline
    found, health = (dict(shown.verdicts), shown.health) if shown else ({}, None)
    aborts = run.course.aborts if run else ()
    if (mismatch := aborted.mismatch_among(aborts)) and health != "block":
        found, health = dict.fromkeys(found, aborted.verdict_of(mismatch)), "block"
    for each in aborts:
        if not shown or shown.computed_at <= each.time:
            found[str(each.variant)] = aborted.verdict_of(each)
    return Latest(
        verdicts=found,
        health=health,
        units=shown.units if shown else {},
        complete=shown.complete if shown else None,
        computed_at=shown.computed_at if shown else None,
        run=place.run,
        revision=standing.revision,
        is_stale=bool(
            shown and (_is_edited(standing, standing.basis, edited) or _is_overtaken(run, shown.computed_at))
        ),
        error=attempts.error,
        retry_at=cadence.retry_at(attempts) if attempts.error else None,
        is_refreshing=attempts.requested_at is not None,
    )


def _is_edited(standing: Standing, basis: int, edited: dict[tuple[str, str], int]) -> bool:
    return any(edited.get(item, 0) > basis for item in standing.reads)


def _is_overtaken(run: Run | None, computed_at: datetime) -> bool:
    moments = [run.ended_at, *(each.time for each in run.course.aborts)] if run else []
    return any(each > computed_at for each in moments if each)
