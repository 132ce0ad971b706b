"""A server's scratch folder, and the removal of what has expired or was left by a server that was killed."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import delete

from twyman.service import jobs, uploads
from twyman.service.fleet import Fleet
from twyman.store import jobs as stored_jobs
from twyman.store import uploads as stored_uploads
from twyman.store.database import OUTAGES, Database
from twyman.store.folder import PRIVATE, DataFolder

if TYPE_CHECKING:
    from twyman.service.installation import Installation

_PAUSE_SECONDS = 60

logger = logging.getLogger(__name__)


@contextmanager
def scratch_in(folder: DataFolder, database: Database, fleet: Fleet) -> Iterator[Path]:
    """Servers that share a folder each have a part of it. One that is alone forgets the work of the last."""
    if not database.is_shared:
        with database.writing() as connection:
            for table in (stored_jobs.table, stored_uploads.table):
                connection.execute(delete(table))
    _sweep(folder, database, fleet)
    (own := folder.scratch / fleet.me.id).mkdir(PRIVATE)
    try:
        yield own
    finally:
        shutil.rmtree(own, ignore_errors=True)


def tidy(here: "Installation") -> None:
    here.scratch.mkdir(PRIVATE, exist_ok=True)  # the others remove it if this server hangs for an hour
    _sweep(here.folder, here.platform.database, here.fleet)
    uploads.expire(here)
    jobs.expire(here.platform)


@contextmanager
def every_minute(here: "Installation") -> Iterator[None]:
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(_PAUSE_SECONDS):
            try:
                with suppress(*OUTAGES):
                    tidy(here)
            except Exception:
                logger.exception("Old uploads and scratch files could not be removed. It will be tried again.")

    threading.Thread(target=repeat, name="tidying", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _sweep(folder: DataFolder, database: Database, fleet: Fleet) -> None:
    """The database says whose parts are in use, since a lock on a folder need not reach other machines."""
    parts = list(folder.scratch.iterdir())  # first: a server is known before it makes its own
    with database.reading() as connection:
        known = {fleet.me.id, *(each.id for each in fleet.servers(connection))}
    for part in parts:
        if part.name not in known:
            shutil.rmtree(part, ignore_errors=True)
