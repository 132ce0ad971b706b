"""Opens a database's log: checks that the location is its own, and takes over what one server kept in the folder."""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from twyman.errors import InputError
from twyman.store.events.archive import storage_errors
from twyman.store.events.catalog import CATALOG, File, FolderCatalog
from twyman.store.events.disk import Unavailable, locked, sync
from twyman.store.events.inbox import QUEUE, Inbox
from twyman.store.events.opening import SHARED, is_kept_in
from twyman.store.events.shared import schema
from twyman.store.events.shared.catalog import SharedCatalog
from twyman.store.events.shared.queue import SharedQueue
from twyman.store.events.shared.session import Session, require_direct
from twyman.store.events.shared.stores import MARKER, store_at, together


def join(database: Mapping[str, Any], folder: Path, location: str, workspace: Path) -> str:
    """Returns the log's name. After a crash at any point, the next call carries on."""
    try:
        require_direct(database)
        with storage_errors(), closing(Session(database)) as session, locked(folder), session.turn():
            return _Joining(session, folder, location, workspace).run()
    except Unavailable as error:
        raise InputError(f"The event log cannot be opened. {error}") from None


class _Joining:
    def __init__(self, session: Session, folder: Path, location: str, workspace: Path) -> None:
        self._session, self._folder, self._location, self._workspace = session, folder, location, workspace
        self._store = store_at(location)
        self._catalog = SharedCatalog(session, self._store, workspace)
        self._is_in_place = Path(location).resolve() == folder.resolve()
        self._is_noted = (folder / SHARED).exists()

    def run(self) -> str:
        with ExitStack() as stack:
            is_kept = is_kept_in(self._folder)
            queue = stack.enter_context(closing(Inbox(self._folder))) if is_kept else None
            log = self._claim(queue)
            if queue and not (self._is_noted and queue.name == log.adopted):
                self._adopt(stack.enter_context(closing(FolderCatalog(self._folder))), queue, log)
        self._note()
        if is_kept:
            self._clear()
        return log.name

    def _claim(self, queue: Inbox | None) -> schema.Identity:
        log, marked = schema.identity(self._session), self._marked()
        if log.is_restored and queue and queue.name == log.name:
            # A dump and a backup of one log were restored. The dump's list of files is of another moment.
            if marked:
                raise InputError(
                    f"{self._location} holds an event log. Give --log an empty place for the restored one."
                )
            schema.renew(self._session)
            log = schema.identity(self._session)
        if marked != log.name:
            self._require_vacant(log, marked, queue)
            (marker := self._workspace / MARKER).write_text(log.name, encoding="utf-8")
            self._store.put(marker, MARKER)
            marker.unlink()
        elif log.is_restored:
            together(self._require_present, self._catalog.files())
        schema.place(self._session, self._location)
        return log

    def _marked(self) -> str | None:
        copy = self._workspace / MARKER
        try:
            self._store.get(MARKER, copy)
            return copy.read_text(encoding="utf-8")
        except FileNotFoundError:
            return None
        finally:
            copy.unlink(missing_ok=True)

    def _require_vacant(self, log: schema.Identity, marked: str | None, queue: Inbox | None) -> None:
        if log.location:
            raise InputError(
                f"This database's event log is not at {self._location}. It was last at {log.location}: give --log that "
                "place, or the one that you copied it to. To restore a backup, load the dump into a new database."
            )
        if marked and not (self._is_in_place and queue and not self._is_noted):  # unless a move came to nothing
            raise InputError(
                f"{self._location} holds the event log of another database. Give --database that one, or --log an "
                "empty place."
            )
        if not self._is_in_place and self._store.has(Path(CATALOG)):
            raise InputError(
                f"{self._location} holds the event log of one server. Start that server with --database first, or give "
                "--log an empty place."
            )

    def _require_present(self, file: File) -> None:
        self._session.advance()
        if not self._store.has(file.path):
            raise InputError(
                f"The database was restored from a dump that lists files which are no longer at {self._location}. "
                "Restore a backup with `twyman restore`, and serve that folder with an empty place as --log."
            )

    def _adopt(self, catalog: FolderCatalog, queue: Inbox, log: schema.Identity) -> None:
        catalog.settle()
        files = catalog.files()
        if self._catalog.shelves() and (files or queue.last()):
            raise InputError(
                f"{self._folder} holds one event log and the database holds another, and they cannot be joined. "
                "Give this server a new --dir or, to serve the folder's events, a new database."
            )
        together(lambda file: self._copy(catalog.local(file), file), () if self._is_in_place else files)
        self._note()  # first, or events that the folder took after a crash would pass for adopted
        with self._session.transaction():
            self._catalog.copy_from(catalog)
            SharedQueue(self._session, log.name).copy_from(queue, catalog.compacted(queue.name))
            if files or queue.last():
                self._session.execute("UPDATE @identity SET adopted = ?", [queue.name])
                self._catalog.skip(log.name)

    def _copy(self, source: Path, file: File) -> None:
        if not self._store.has(file.path):
            self._store.put(source, file.path)
        self._session.advance()

    def _note(self) -> None:
        (self._folder / SHARED).touch()
        sync(self._folder)

    def _clear(self) -> None:
        """No erasure would reach these copies. The queue goes last, since its name shows that they were adopted."""
        for name in ["staging", "snapshots", *(() if self._is_in_place else ("parquet", "ids"))]:
            if (self._folder / name).exists():
                shutil.rmtree(self._folder / name)
        for name in (CATALOG, QUEUE):
            for suffix in ("-wal", "-shm", ""):
                (self._folder / f"{name}{suffix}").unlink(missing_ok=True)
            sync(self._folder)
