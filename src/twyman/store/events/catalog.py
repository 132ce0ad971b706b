"""Which files make up the log. One commit here adds files, retires files and marks requests as done."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from twyman.store.events.columns import Columns
from twyman.store.events.disk import make_folder, sync
from twyman.store.events.tables import Sqlite, Tables

CATALOG = "catalog.sqlite"
IDS = "ids"  # the kind of the files that remember event ids

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
  name TEXT PRIMARY KEY, environment TEXT, kind TEXT, day TEXT, rows INTEGER, bytes INTEGER, first REAL, last REAL);
CREATE INDEX IF NOT EXISTS files_by_kind ON files (environment, kind, day);
CREATE TABLE IF NOT EXISTS retired (path TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS columns (environment TEXT, kind TEXT, state BLOB, PRIMARY KEY (environment, kind));
CREATE TABLE IF NOT EXISTS progress (queue TEXT PRIMARY KEY, compacted INTEGER);
"""


class Shelf(NamedTuple):
    """The files of one kind that were received on one day."""

    environment: str
    kind: str
    day: str

    @property
    def path(self) -> Path:
        environment = quote(self.environment, safe="").replace(".", "%2E")
        return Path("ids" if self.kind == IDS else "parquet", environment, self.kind, f"received={self.day}")


class File(NamedTuple):
    name: str
    shelf: Shelf
    rows: int
    size: int
    first: float = 0  # the range of its events' times
    last: float = 0

    @property
    def path(self) -> Path:
        return self.shelf.path / self.name


class Progress(NamedTuple):
    """What a round of compaction has done."""

    queue: str
    position: int
    requests: Sequence[int] = ()


class Catalog(ABC):
    """What is the same in SQLite and in PostgreSQL."""

    def __init__(self, tables: Tables, staging: Path) -> None:
        self._tables, self._staging = tables, staging
        make_folder(staging)

    @abstractmethod
    def local(self, file: File) -> Path:
        """Where this machine can read it, until the step ends."""

    @abstractmethod
    def settle(self) -> None:
        """Makes the files match the last commit, wherever a crash came."""

    @abstractmethod
    def _secure(self, added: Sequence[File]) -> None:
        """Makes staged files durable, before the commit that lists them."""

    def close(self) -> None:
        self._tables.close()

    def compacted(self, queue: str) -> int:
        """The position that the queue's last round reached."""
        row = self._tables.execute("SELECT compacted FROM @progress WHERE queue = ?", [queue]).fetchone()
        return int(row[0]) if row else 0

    def files(self, **equal: str) -> list[File]:
        """Oldest first, and only those with the given name, environment, kind or day."""
        tests = "".join(f" AND {name} = ?" for name in equal)
        found = self._tables.execute(f"SELECT * FROM @files WHERE true{tests} ORDER BY name", [*equal.values()])
        return [File(row[0], Shelf(*row[1:4]), *row[4:]) for row in found]

    def shelves(self) -> list[Shelf]:
        query = "SELECT DISTINCT environment, kind, day FROM @files ORDER BY day"
        return [Shelf(*row) for row in self._tables.execute(query)]

    def columns(self, environment: str, kind: str) -> Columns:
        query = "SELECT state FROM @columns WHERE environment = ? AND kind = ?"
        row = self._tables.execute(query, [environment, kind]).fetchone()
        return msgspec.json.decode(row[0], type=Columns) if row else Columns(kind)

    def staged(self, shelf: Shelf) -> Path:
        """Where to write a new file. Its name is unique across machines."""
        suffix = "bin" if shelf.kind == IDS else "parquet"
        return self._staging / f"{time.time_ns():x}-{secrets.token_hex(8)}.{suffix}"

    def commit(
        self,
        added: Sequence[File] = (),
        retired: Sequence[File] = (),
        columns: Mapping[tuple[str, str], Columns] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._secure(added)
        with self._tables.transaction():
            self._record(added, retired, columns or {}, progress)
        self.settle()

    def copy_from(self, other: "Catalog") -> None:
        """Its list of files and their columns. The files must be in place already."""
        keys = other._tables.execute("SELECT environment, kind FROM @columns").fetchall()
        with self._tables.transaction():
            self._record(other.files(), (), {tuple(key): other.columns(*key) for key in keys}, None)

    def _record(
        self,
        added: Sequence[File],
        retired: Sequence[File],
        columns: Mapping[tuple[str, str], Columns],
        progress: Progress | None,
    ) -> None:
        each = self._tables.execute_each
        each("INSERT INTO @files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [[f.name, *f.shelf, *f[2:]] for f in added])
        each("DELETE FROM @files WHERE name = ?", [[file.name] for file in retired])
        each("INSERT INTO @retired (path) VALUES (?)", [[str(file.path)] for file in retired])
        each(
            "INSERT INTO @columns VALUES (?, ?, ?) "
            "ON CONFLICT (environment, kind) DO UPDATE SET state = excluded.state",
            [[*key, msgspec.json.encode(state)] for key, state in columns.items()],
        )
        if progress:
            self._tables.execute(
                "INSERT INTO @progress VALUES (?, ?) ON CONFLICT (queue) DO UPDATE SET compacted = excluded.compacted",
                [progress.queue, progress.position],
            )


class FolderCatalog(Catalog):
    """In SQLite, beside the files. They move into place after the commit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        super().__init__(Sqlite(folder / CATALOG, _SCHEMA), folder / "staging")

    def local(self, file: File) -> Path:
        return self.folder / file.path

    def _secure(self, added: Sequence[File]) -> None:
        for path in [*self._staging.iterdir(), self._staging]:
            sync(path)

    def settle(self) -> None:
        """Old files go first, so none is doubled."""
        retired = [self.folder / path for (path,) in self._tables.execute("SELECT path FROM retired")]
        for path in retired:
            path.unlink(missing_ok=True)
        for path in list(self._staging.iterdir()):
            if committed := self.files(name=path.name):
                target = self.local(committed[0])
                make_folder(target.parent)
                path.rename(target)
                sync(target.parent)
            else:
                path.unlink()
        for shelf in filter(Path.is_dir, {path.parent for path in retired}):
            sync(shelf)
            with suppress(OSError):  # unless it is empty
                shelf.rmdir()
        if retired:
            self._tables.execute("DELETE FROM retired")
