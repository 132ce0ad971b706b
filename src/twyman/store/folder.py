"""The data folder: where its parts lie, who may read them, and who is using it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from twyman.errors import InputError
from twyman.store.database import Database
from twyman.store.events.disk import locked

PRIVATE = 0o700
SETTINGS = "operator.yaml"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.database = self.path / "twyman.db"
        self.events = self.path / "collected"
        self.scratch = self.path / "twyman.tmp"
        self.settings = self.path / SETTINGS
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
            return Database.at(address)
        with locked(self.scratch):  # SQLite does not wait for another process that is creating it
            self.database.touch(0o600)
            return Database.in_file(self.database)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """The system lets go when the process ends, however it ends."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.path, wait=False))
            except BlockingIOError:
                raise InputError(f"A server is using {self.path}. Stop it first, or choose another --dir.") from None
            yield
