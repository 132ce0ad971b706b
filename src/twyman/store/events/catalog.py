"""Which files make up the log. One commit here adds files, retires files and marks requests as done."""

import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from twyman.store.events.columns import Columns
from twyman.store.events.disk import connect, make_folder, sync, transaction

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


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._connection = connect(folder / "catalog.sqlite", _SCHEMA)
        self._staging = folder / "staging"
        make_folder(self._staging)

    def close(self) -> None:
        self._connection.close()

    def compacted(self, queue: str) -> int:
        """The number of the queue's last request whose events are in the files."""
        row = self._connection.execute("SELECT compacted FROM progress WHERE queue = ?", [queue]).fetchone()
        return int(row[0]) if row else 0

    def files(self, **equal: str) -> list[File]:
        """Oldest first, and only those with the given name, environment, kind or day."""
        tests = "".join(f" AND {name} = :{name}" for name in equal)
        found = self._connection.execute(f"SELECT * FROM files WHERE true{tests} ORDER BY name", equal)
        return [File(row[0], Shelf(*row[1:4]), *row[4:]) for row in found]

    def shelves(self) -> list[Shelf]:
        query = "SELECT DISTINCT environment, kind, day FROM files ORDER BY day"
        return [Shelf(*row) for row in self._connection.execute(query)]

    def columns(self, environment: str, kind: str) -> Columns:
        query = "SELECT state FROM columns WHERE environment = ? AND kind = ?"
        row = self._connection.execute(query, [environment, kind]).fetchone()
        return msgspec.json.decode(row[0], type=Columns) if row else Columns(kind)

    def staged(self, shelf: Shelf) -> Path:
        """Where to write a new file. Its name is unique across machines."""
        suffix = "bin" if shelf.kind == IDS else "parquet"
        return self._staging / f"{time.time_ns():x}-{secrets.token_hex(8)}.{suffix}"

    def commit(
        self,
        added: Iterable[File] = (),
        retired: Iterable[File] = (),
        columns: Mapping[tuple[str, str], Columns] | None = None,
        progress: tuple[str, int] | None = None,
    ) -> None:
        for path in [*self._staging.iterdir(), self._staging]:
            sync(path)
        execute = self._connection.execute
        with transaction(self._connection):
            for file in added:
                execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [file.name, *file.shelf, *file[2:]])
            for file in retired:
                execute("DELETE FROM files WHERE name = ?", [file.name])
                execute("INSERT INTO retired VALUES (?)", [str(file.path)])
            for key, state in (columns or {}).items():
                execute("REPLACE INTO columns VALUES (?, ?, ?)", [*key, msgspec.json.encode(state)])
            if progress:
                execute("REPLACE INTO progress VALUES (?, ?)", progress)
        self.settle()

    def settle(self) -> None:
        """Makes the folders match the last commit, wherever a crash came. Old files go first, so none is doubled."""
        retired = [self.folder / path for (path,) in self._connection.execute("SELECT path FROM retired")]
        for path in retired:
            path.unlink(missing_ok=True)
        for path in list(self._staging.iterdir()):
            if committed := self.files(name=path.name):
                target = self.folder / committed[0].path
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
            self._connection.execute("DELETE FROM retired")

    def copy_to(self, folder: Path) -> None:
        self._connection.execute("VACUUM INTO ?", [str(folder / "catalog.sqlite")])
