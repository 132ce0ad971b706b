"""The connection to SQLite or PostgreSQL, with its schema brought up to date."""

import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from twyman.errors import InputError

_WAIT_SECONDS = 30


class Database:
    def __init__(self, url: URL) -> None:
        self._reader: Engine
        self._writer: Engine
        if url.get_backend_name() == "sqlite":
            self._engine = create_engine(url, max_overflow=-1, connect_args={"timeout": _WAIT_SECONDS})
            event.listen(self._engine, "connect", _prepare_sqlite)
            event.listen(self._engine, "begin", _begin_sqlite)
            self._reader, self._writer = self._engine, self._engine.execution_options(writes=True)
        else:
            self._engine = create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 5})
            self._reader, self._writer = self._engine.execution_options(isolation_level="REPEATABLE READ"), self._engine
        name = url.database if url.get_backend_name() == "sqlite" else url.set(query={})  # printed without a password
        try:
            self._migrate()
        except DBAPIError as error:
            raise InputError(f"The database {name} cannot be opened: {error.orig}") from None
        except CommandError:
            raise InputError(f"The database {name} is from a later Twyman than this one. Upgrade Twyman.") from None

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    @classmethod
    def at(cls, address: str) -> "Database":
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = URL.create("unknown")
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError("--database takes postgresql://USER:PASSWORD@HOST/NAME. Leave it out to use SQLite.")
        try:
            return cls(url.set(drivername="postgresql+psycopg"))
        except ImportError:
            raise InputError("--database needs PostgreSQL's driver: pip install 'psycopg[binary]'") from None

    def reading(self) -> AbstractContextManager[Connection]:
        """Sees one moment, and never waits for a writer."""
        return self._reader.connect()

    def writing(self) -> AbstractContextManager[Connection]:
        """Commits at the end of the block, unless that raises or rolls back."""
        return self._writer.begin()

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "twyman.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver would leave reads and migrations outside any transaction
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
