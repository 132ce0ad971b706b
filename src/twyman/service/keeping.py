"""Writing down each attempt at a scorecard, and what it found. None of this counts as a change."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from twyman.lifecycle.cadence import Attempts
from twyman.lifecycle.looks import Revision, revised
from twyman.service import alerts
from twyman.service.alerts import Alert
from twyman.service.analyst import Computed
from twyman.service.documents import Item
from twyman.service.platform import SERVER, Platform
from twyman.store import audit
from twyman.store import scorecards as store
from twyman.store.alerts import Kind
from twyman.store.scorecards import Packed, Place

_MOST_REQUESTED_TRIES = 3


@dataclass(frozen=True)
class Attempt:
    place: Place
    began: datetime
    basis: int
    reads: tuple[Item, ...]
    cause: str
    is_full: bool
    mark: str | None = None


def begin(platform: Platform, place: Place) -> None:
    with platform.database.writing() as connection:
        standing = store.standing(connection, place)
        attempts = replace(standing.attempts, tried_at=platform.clock(), failures=standing.attempts.failures + 1)
        store.save(connection, place, replace(standing, attempts=attempts))


def fail(platform: Platform, place: Place, error: str) -> None:
    """The last good scorecard stays. One alert covers every failure until the next success."""
    now = platform.clock()
    with platform.database.writing() as connection:
        standing = store.standing(connection, place)
        before = standing.attempts
        attempts = replace(before, tried_at=now, error=error, failing_since=before.failing_since or now)
        if attempts.failures >= _MOST_REQUESTED_TRIES:
            attempts = replace(attempts, requested_at=None)
        store.save(connection, place, replace(standing, attempts=attempts))
        if before.failing_since is None:
            reason = f"{error} It will be tried again. Until it succeeds, a ramp takes no step."
            _record(connection, place, "failure", reason, now)
            title = f"The analysis of {place.experiment} failed"
            alerts.send(connection, place.environment, alert_on(place, "failure", f"{now}", title, reason), now)


def succeed(platform: Platform, attempt: Attempt, found: Computed | None) -> None:
    """Of two that overlap, the one that began later stands."""
    place, began = attempt.place, attempt.began
    with platform.database.writing() as connection:
        standing, ledger = store.standing(connection, place), None
        before = standing.attempts
        if standing.basis > attempt.basis or (before.checked_at and before.checked_at > began):
            return
        is_answered = attempt.is_full and before.requested_at and before.requested_at <= began
        attempts = Attempts(
            tried_at=began,
            checked_at=began,
            full_at=began if attempt.is_full else before.full_at,
            requested_at=None if is_answered else before.requested_at,
            mark=attempt.mark,
        )
        standing = replace(standing, attempts=attempts, basis=attempt.basis, reads=attempt.reads)
        if found and not found.headline.is_warm_up:
            ledger = revised(store.ledger(connection, place), found.looks, found.verdicts, attempt.cause, began)
            if ledger.revision > standing.revision:
                _announce(connection, place, ledger.revisions[-1])
            store.add(connection, place, Packed(began, attempt.is_full, attempt.basis, ledger.revision, found.packed))
            standing = replace(standing, revision=ledger.revision)
        store.save(connection, place, replace(standing, headline=found.headline) if found else standing, ledger)


def alert_on(place: Place, kind: Kind, identity: str, title: str, body: str) -> Alert:
    path = alerts.page(place.environment, "experiments", place.experiment)
    return Alert(kind, f"{place.experiment}/{place.run}/{kind}/{identity}", place.experiment, title, body, path)


def _announce(connection: Connection, place: Place, revision: Revision) -> None:
    _record(connection, place, "revise", str(revision), revision.time)
    if revision.changed_verdict:
        title = f"The verdict of {place.experiment} was revised"
        alert = alert_on(place, "verdict", f"revision:{revision.number}", title, str(revision))
        alerts.send(connection, place.environment, alert, revision.time)


def _record(connection: Connection, place: Place, action: str, reason: str, now: datetime) -> None:
    entry = audit.Entry(now, SERVER, action, f"experiments.{place.experiment}", reason, {"run": place.run})
    audit.add(connection, place.environment, [entry])
