"""Chooses the form of the log: one server's, or one that several share."""

import time
from collections.abc import Callable
from pathlib import Path

from twyman.errors import InputError, not_installed
from twyman.store.events.catalog import CATALOG
from twyman.store.events.inbox import QUEUE
from twyman.store.events.log import EventLog

SHARED = "in-postgresql"  # a file in the folder of a server whose log a database keeps


def open_log(
    folder: Path, clock: Callable[[], float] = time.time, *, database: str | None = None, location: str | None = None
) -> EventLog:
    """`database` is PostgreSQL's URL. `location` is a folder or s3://bucket/prefix, and by default `folder` itself."""
    if database:
        return _shared(folder.absolute(), clock, database, location)
    if location:
        raise InputError("--log needs --database, which lists the log's files. Give both, or neither.")
    if (folder / SHARED).exists():
        raise InputError(
            f"The events of {folder.parent} are kept with PostgreSQL. Give the server's --database, and any --log. "
            "To have them in a folder by itself, restore a backup."
        )
    return EventLog(folder, clock)


def is_kept_in(folder: Path) -> bool:
    """Whether one server's log is there, as it is until a database adopts it."""
    return any((folder / name).exists() for name in (QUEUE, CATALOG))


def _shared(folder: Path, clock: Callable[[], float], database: str, location: str | None) -> EventLog:
    try:
        from twyman.store.events.shared.log import SharedLog
    except ModuleNotFoundError:
        raise not_installed("--database", "postgresql") from None
    return SharedLog(folder, clock, database, location or str(folder))
