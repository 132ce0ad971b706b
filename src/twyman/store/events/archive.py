"""Everything that changes the log's files, one step at a time and under one lock."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path

from twyman.store.events import compaction, merging, parquet, removal, rows, snapshots
from twyman.store.events.catalog import Catalog, File, FolderCatalog, Shelf
from twyman.store.events.disk import Unavailable, locked, make_folder
from twyman.store.events.inbox import Inbox, Queue


@contextmanager
def storage_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"The event log cannot be used: {error}. Check its disk for room.") from error


class Archive:
    """Long jobs are done a file or a shelf at a time, so that compaction can go on in between."""

    def __init__(self, catalog: Catalog, inbox: Queue, turn: Callable[[], AbstractContextManager[None]]) -> None:
        """`turn` keeps every other archive of this log out."""
        self._catalog, self._inbox, self._turn = catalog, inbox, turn

    @staticmethod
    def in_folder(folder: Path) -> "Archive":
        make_folder(folder)
        with locked(folder):
            return Archive(FolderCatalog(folder), Inbox(folder), partial(locked, folder))

    def close(self) -> None:
        self._catalog.close()
        self._inbox.close()

    @contextmanager
    def _step(self) -> Iterator[Catalog]:
        with storage_errors(), self._turn():
            self._catalog.settle()
            try:
                yield self._catalog
            except Exception:
                self._catalog.settle()  # gives back the room of a half-written file
                raise

    def compact(self, with_tables: bool) -> compaction.Round:
        return self._compact(with_tables)  # a worker is sent this very function, so a subclass overrides the other

    def _compact(self, with_tables: bool) -> compaction.Round:
        with self._step() as catalog:
            return compaction.compact(catalog, self._inbox, with_tables)

    def merge(self, shelves: Iterable[Shelf], now: float) -> None:
        with self._step() as catalog:
            merging.merge(catalog, shelves, now)

    def tidy(self, now: float) -> None:
        with self._step() as catalog:
            merging.tidy(catalog, now)

    def outdated(self, selection: snapshots.Selection) -> list[File]:
        with self._step() as catalog:
            return snapshots.outdated(catalog, selection)

    def update(self, file: File) -> None:
        with self._step() as catalog:
            if catalog.files(name=file.name):  # unless it was merged meanwhile
                parquet.rewrite(catalog, [file])

    def snapshot(self, selection: snapshots.Selection, target: Path) -> snapshots.Snapshot:
        with self._step() as catalog:
            return snapshots.take(catalog, selection, target)

    def history(self, selection: snapshots.Selection, target: Path) -> tuple[dict[str, str], int]:
        with self._step() as catalog:
            return snapshots.as_stored(catalog, selection, target), catalog.compacted(self._inbox.name)

    def ids_of(self, environment: str, unit: str) -> set[str]:
        with self._step() as catalog:
            return removal.ids_of(catalog, environment, unit)

    def shelves(self) -> list[Shelf]:
        with self._step() as catalog:
            return [shelf for shelf in catalog.shelves() if shelf.kind in rows.KINDS.values()]

    def erase(self, shelf: Shelf, ids: Collection[str]) -> int:
        with self._step() as catalog:
            return sum(removal.erase(catalog, file, ids) for file in catalog.files(**shelf._asdict()))

    def expire(self, shelf: Shelf, before: float) -> int:
        with self._step() as catalog:
            files = [file for file in catalog.files(**shelf._asdict()) if file.first < before]
            return sum(removal.expire(catalog, file, before) for file in files)

    def freeze(self, target: Path) -> None:
        """The whole log at one moment, as one server keeps it. No request is compacted meanwhile."""
        with self._step() as catalog:
            snapshots.link(catalog, {target / file.path: file for file in catalog.files()})
            with closing(FolderCatalog(target)) as copy, closing(Inbox(target, self._inbox.name)) as queue:
                copy.copy_from(catalog)
                queue.copy_from(self._inbox, self._inbox.done_through(catalog.compacted(self._inbox.name)))
