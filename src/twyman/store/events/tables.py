"""The little that the queue and the catalogue ask of a database, and SQLite's way to give it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from twyman.store.events.disk import make_folder

DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"  # the last is for macOS


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def close(self) -> None: ...


class Tables(Protocol):
    """In its SQL, `?` stands for a value, and `@` goes before a table's name, for the prefix that it may have."""

    def execute(self, text: str, values: Sequence[object] = ()) -> Rows: ...
    def execute_each(self, text: str, rows: Iterable[Sequence[object]]) -> None: ...
    def transaction(self) -> AbstractContextManager[None]: ...
    def close(self) -> None: ...


class Sqlite:
    """Its commits are on disk when they return."""

    def __init__(self, path: Path, schema: str) -> None:
        make_folder(path.parent)
        self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        self._connection.executescript(
            f"{DURABLE}; PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = {32 * 2**20}; {schema}"
        )

    def execute(self, text: str, values: Sequence[object] = ()) -> Rows:
        return self._connection.execute(text.replace("@", ""), values)

    def execute_each(self, text: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(text.replace("@", ""), rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        self._connection.close()
