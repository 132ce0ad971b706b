"""Removing events: one unit's on request, and everyone's once they are old."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from twyman.service.exposures import Exposures
from twyman.service.platform import Actor, Platform
from twyman.store import environments
from twyman.store.events import EventLog

_EXPIRY_SECONDS = 3600

logger = logging.getLogger(__name__)


def erase(
    platform: Platform, log: EventLog, exposures: Exposures, actor: Actor, unit: str, reason: str = ""
) -> dict[str, int]:
    """The audit log says that a unit was erased, and not which."""
    exposures.flush()
    erased = log.erase(actor.environment, unit)
    with platform.change(actor, reason) as change:
        change.record("erase", "events", **erased)
    return erased


def expire(platform: Platform, log: EventLog, retention: timedelta) -> None:
    before = platform.clock() - retention
    with platform.database.writing() as connection:  # first, so that no report misses rows without saying so
        environments.keep_from(connection, before)
    if any((expired := log.expire(before)).values()):
        logger.info("Retention removed %s.", ", ".join(f"{count:,} {kind}" for kind, count in expired.items() if count))


@contextmanager
def expiring(platform: Platform, log: EventLog, retention: timedelta) -> Iterator[None]:
    """Now and then every hour."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                expire(platform, log, retention)
            except Exception:
                logger.exception("Old events could not be removed. The next try is in an hour.")
            stopping.wait(_EXPIRY_SECONDS)

    thread = threading.Thread(target=repeat, name="retention")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
