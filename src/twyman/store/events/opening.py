"""Chooses the form of the log: one server's, or one that several share."""

import time
from collections.abc import Callable
from pathlib import Path

from twyman.store.events.log import EventLog


def open_log(
    folder: Path, clock: Callable[[], float] = time.time, *, database: str | None = None, location: str | None = None
) -> EventLog:
    """`database` is PostgreSQL's URL. `location` is a folder or s3://bucket/prefix, and by default `folder` itself."""
    return EventLog(folder, clock)
