"""A copy of a data folder, taken while its server runs, and the way back."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from twyman.errors import InputError
from twyman.store.events import EventLog, open_log
from twyman.store.events.disk import sync, sync_all
from twyman.store.events.opening import SHARED, is_kept_in
from twyman.store.folder import DataFolder

_MARKER = "twyman-backup"


def back_up(folder: DataFolder, target: Path, *, database: str | None = None, location: str | None = None) -> None:
    """Of PostgreSQL it holds only the events, in the form of one server, which any installation can adopt."""
    with _filling(target, "Name a new folder for each backup.") as copy:
        # The events first, so that the copy knows every run that they mention.
        with closing(_log_of(folder, database, location)) as log:
            log.backup(copy.events)
        if folder.is_on_sqlite:  # whatever database is named, as it may be for a move that is still to come
            with closing(sqlite3.connect(folder.database)) as connection:
                connection.execute("VACUUM INTO ?", [str(copy.database)])
        if folder.settings.exists():
            shutil.copy2(folder.settings, copy.settings)
        (copy.path / _MARKER).write_text("A complete backup. Use it with `twyman restore`.\n", encoding="utf-8")


def _log_of(folder: DataFolder, database: str | None, location: str | None) -> EventLog:
    if database and is_kept_in(folder.events) and not (folder.events / SHARED).exists():
        folder.require_own_database()  # one that was moved has only the events from before
        return EventLog(folder.events)  # a backup before an upgrade must move nothing
    return open_log(folder.events, database=database, location=location)


def restore(backup: Path, target: Path) -> None:
    if not (backup / _MARKER).is_file():
        raise InputError(f"{backup} is not a complete backup. Name a folder that `twyman backup` wrote.")
    if target.resolve().is_relative_to(backup.resolve()):
        raise InputError(f"{target} lies in the backup. Choose a --dir outside it.")
    with _filling(target, "Restore into a new folder, or move this one away first.") as copy:
        shutil.copytree(backup, copy.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(_MARKER))


@contextmanager
def _filling(target: Path, cure: str) -> Iterator[DataFolder]:
    """What is written to the folder that this gives reaches `target` only when it is whole."""
    try:
        target.mkdir(parents=True, exist_ok=True)
        with DataFolder(target).exclusively():
            if any(target.iterdir()):
                raise InputError(f"{target} is not empty, and is never overwritten. {cure}")
            target.chmod(0o700)
            with TemporaryDirectory(prefix="unfinished-", dir=target) as unfinished:
                yield DataFolder(Path(unfinished))
                sync_all(Path(unfinished))  # neither a copy nor an older SQLite's VACUUM INTO waits for the disk
                for part in sorted(Path(unfinished).iterdir(), key=lambda part: part.name == _MARKER):
                    part.rename(target / part.name)
                    sync(target)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{target} cannot be written ({error}). Check the space and the rights there.") from None
