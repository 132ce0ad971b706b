"""The data folder: where its parts lie, who may read them, and who is using it."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from twyman.errors import InputError
from twyman.store import environments
from twyman.store.database import Database
from twyman.store.events.disk import locked
from twyman.store.events.shared.stores import located

PRIVATE = 0o700
SETTINGS = "operator.yaml"
_SIGNPOST = "in-postgresql.txt"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.database = self.path / "twyman.db"
        self.events = self.path / "collected"
        self.scratch = self.path / "twyman.tmp"
        self.settings = self.path / SETTINGS
        self.signpost = self.path / _SIGNPOST  # there once its installation is in PostgreSQL
        self._places = self.path / "in-postgresql.json"  # for a backup that is given neither
        self.parts = (self.database, self.events, self.scratch, self.settings)

    @classmethod
    def made(cls, path: Path) -> "DataFolder":
        """A folder that holds other things keeps its mode, so each of our parts is private by itself."""
        folder = cls(path)
        try:
            path.mkdir(parents=True, exist_ok=True)
            if all(each.name == SETTINGS for each in path.iterdir()):
                path.chmod(PRIVATE)
            for part in (folder.events, folder.scratch):
                part.mkdir(PRIVATE, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path} cannot be a data folder ({error.strerror}). Choose another --dir.") from None
        return folder

    @classmethod
    def existing(cls, path: Path) -> "DataFolder":
        if not os.path.isdir(cls(path).events):  # noqa: PTH112, which raises on a folder that may not be read
            raise InputError(f"{path} is not a data folder that you can read. Give --dir what `twyman serve` has.")
        return cls.made(path)

    def open_database(self, address: str | None = None) -> Database:
        if address:
            return self._unless_left_behind(Database.at(address))
        self.require_own_database()
        with locked(self.scratch):  # SQLite does not wait for another process that is creating it
            self.database.touch(0o600)
            return Database.in_file(self.database)

    @property
    def is_on_sqlite(self) -> bool:
        return self.database.exists() and not self.signpost.exists()

    def require_own_database(self) -> None:
        """Or a forgotten option would serve what is out of date, or nothing, beside the real installation."""
        if self.signpost.exists():
            raise InputError(f"{self.path}: {self.signpost.read_text(encoding='utf-8').strip()}")

    def _unless_left_behind(self, database: Database) -> Database:
        with database.reading() as connection:
            is_empty = not environments.revisions(connection)
        if is_empty and self.is_on_sqlite:
            database.close()
            raise InputError(
                f"{self.path} holds an installation on SQLite, and {database.name} is empty. "
                "Bring it over with `twyman move`, or choose another --dir."
            )
        return database

    def point_to(self, database: Database, location: str | None) -> None:
        note = f"This folder's installation is in {database.name}. Give --database, or set TWYMAN_DATABASE."
        _write_privately(self.signpost, note)
        _write_privately(self._places, json.dumps([database.address, location and located(location)]))

    def point_away(self, database: Database, successor: Path) -> None:
        _write_privately(
            self.signpost,
            f"This installation was moved to {database.name}, and what is here is out of date. Give --database, "
            f"and --dir {successor}. To go back to it as it was before the move, remove {_SIGNPOST}.",
        )

    def last_served_with(self) -> tuple[str, str | None] | None:
        """Its --database, without the password, and its --log."""
        if not (self.signpost.exists() and self._places.exists()):
            return None
        database, location = json.loads(self._places.read_text(encoding="utf-8"))
        return database, location

    @contextmanager
    def in_use(self, *, shared: bool) -> Iterator[None]:
        """Servers on PostgreSQL share a folder. The system lets go when the process ends, however it ends."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"A server is using {self.path}. Stop it first, or choose another --dir.") from None
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if the process forked meanwhile
            os.close(descriptor)

    def exclusively(self) -> AbstractContextManager[None]:
        return self.in_use(shared=False)


def _write_privately(path: Path, line: str) -> None:
    path.touch(0o600)
    path.write_text(f"{line}\n", encoding="utf-8")
