"""Moves an installation from SQLite to PostgreSQL. The work is done on a copy, which becomes the new data folder."""

import hashlib
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
from sqlalchemy import Connection, text

from twyman.errors import InputError
from twyman.store import backup, copying, environments, people, servers
from twyman.store.database import OUTAGES, Database, cause
from twyman.store.events import EventLog, Unavailable, open_log
from twyman.store.folder import DataFolder

_A_NEW_ONE = "Give --database a new, empty one."


@dataclass(frozen=True)
class Moved:
    database: str
    rows: dict[str, int]  # by table
    events: int


@dataclass
class _Census:
    files: dict[tuple[str, str, str], str] = field(default_factory=dict)  # each one's digest
    rejects: int = 0
    events: int = 0


def move(old: DataFolder, to: Path, address: str, location: str | None, progress: Callable[[str], None]) -> Moved:
    """The tables are committed last, so a database that a failed move has touched never passes for an installation."""
    if to.resolve().is_relative_to(old.path.resolve()):
        raise InputError(f"{to} lies in {old.path}, which stays as it is. Give --to a new folder outside it.")
    if location and "://" not in location and Path(location).resolve().is_relative_to(old.path.resolve()):
        raise InputError(f"{location} lies in {old.path}, which stays as it is. Give --log a place outside it.")
    with old.exclusively():
        old.require_own_database()
        if not old.database.exists():
            raise InputError(f"{old.path} holds no installation on SQLite. Check --dir.")
        # The transaction also keeps servers from starting on the database meanwhile.
        with closing(Database.at(address)) as database, _undone_on_failure(old), database.writing() as target:
            target.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            _require_unused(target, database)
            progress("Copying the folder")
            with _copy_of(old, to) as new:
                progress("Copying the tables")
                rows = _move_tables(new, target)
                progress("Copying the events")
                events = _move_log(new, environments.revisions(target), address, location)
                new.point_to(database, location)
                old.point_away(database, new.path)
                target.commit()
    return Moved(database.name, rows, events)


def _require_unused(target: Connection, database: Database) -> None:
    if any(each.is_up for each in servers.everyone(target)):
        raise InputError(f"A server is using {database.name}. {_A_NEW_ONE}")
    if environments.revisions(target) or people.everyone(target):
        raise InputError(f"{database.name} holds an installation already. {_A_NEW_ONE}")


@contextmanager
def _undone_on_failure(old: DataFolder) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        old.signpost.unlink(missing_ok=True)
        if isinstance(error, (InputError, Unavailable, OSError, *OUTAGES)):
            raise InputError(f"{cause(error)}\nNothing was moved, and {old.path} is as it was.") from None
        raise


@contextmanager
def _copy_of(old: DataFolder, to: Path) -> Iterator[DataFolder]:
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise InputError(f"{to} is not empty, and is never overwritten. Give --to a new folder.")
    backup.back_up(old, to)
    try:
        (to / "twyman-backup").unlink()  # it is no backup from here on
        with (new := DataFolder.made(to)).exclusively():
            yield new
    except BaseException:
        shutil.rmtree(to, ignore_errors=True)  # it was empty
        raise


def _move_tables(new: DataFolder, target: Connection) -> dict[str, int]:
    with closing(new.open_database()) as database, database.reading() as source:
        rows = copying.copy(source, target)
    new.database.unlink()
    return rows


def _move_log(new: DataFolder, names: Iterable[str], address: str, location: str | None) -> int:
    with closing(open_log(new.events)) as log:
        log.drain()
        before = _census(log, names)
    with closing(open_log(new.events, database=address, location=location)) as log:
        if _census(log, names) != before:
            raise InputError(f"The events did not arrive as they were. {_A_NEW_ONE} Check any --log.")
    return before.events


def _census(log: EventLog, names: Iterable[str]) -> _Census:
    found = _Census()
    for environment in names:
        found.rejects += len(log.rejected(environment))
        with log.history(environment, -math.inf) as (folders, _):
            for kind, path in ((kind, path) for kind, folder in folders.items() for path in Path(folder).iterdir()):
                with path.open("rb") as file:
                    found.files[environment, kind, path.name] = hashlib.file_digest(file, "sha256").hexdigest()
                found.events += pq.read_metadata(path).num_rows
    return found
