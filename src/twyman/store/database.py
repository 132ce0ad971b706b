"""The connection to SQLite or PostgreSQL, with its schema brought up to date.

On both, writers go one at a time, so what a transaction has read still holds when it commits.
"""

import copy
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text

from twyman.errors import InputError
from twyman.store import strict_json

OUTAGES = (exc.OperationalError, exc.TimeoutError)  # after which the same request may work

_WAIT_SECONDS = 30
_WRITERS_LOCK = int.from_bytes(b"twyman")
# The first limit frees the lock from a command that hangs. A server that hangs is evicted sooner.
_TAKE_TURN = text(
    "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
    f"set_config('lock_timeout', :patience, true), pg_advisory_xact_lock({_WRITERS_LOCK})"
)
# So that a database whose machine has gone is noticed in seconds.
_NETWORK = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class Database:
    def __init__(self, url: URL) -> None:
        self.is_shared = url.get_backend_name() != "sqlite"
        self.name = str(url.set(drivername="postgresql", query={}) if self.is_shared else url.database)  # no password
        self.client = f"twyman-{uuid.uuid4().hex[:16]}"  # what PostgreSQL calls these connections
        self._fence: Callable[[Connection], None] | None = None
        self._turn = threading.Lock()
        self._reader: Engine
        self._writer: Engine
        if self.is_shared:
            make = partial(
                create_engine,
                url,
                pool_pre_ping=True,
                hide_parameters=True,
                json_serializer=strict_json.dumps,
                json_deserializer=strict_json.loads,
                connect_args=_NETWORK | {"application_name": self.client},
            )
            self._writer, self._urgent = make(), make(pool_size=2, max_overflow=-1)
            self._reader = self._writer.execution_options(isolation_level="REPEATABLE READ")
        else:
            self._reader = self._urgent = create_engine(url, max_overflow=-1, connect_args={"timeout": _WAIT_SECONDS})
            event.listen(self._reader, "connect", _prepare_sqlite)
            event.listen(self._reader, "begin", _begin_sqlite)
            self._writer = self._reader.execution_options(writes=True)
        try:
            self._migrate()
        except exc.DBAPIError as error:
            raise InputError(f"The database {self.name} cannot be opened: {error.orig}") from None
        except CommandError:
            raise InputError(f"The database {self.name} is from a later Twyman than this. Upgrade Twyman.") from None

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    @classmethod
    def at(cls, address: str) -> "Database":
        try:
            url = make_url(address)
        except (exc.ArgumentError, ValueError):
            url = URL.create("unknown")
        # A stray @ leaves part of the password in what errors repeat.
        if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
            raise InputError(
                "--database takes postgresql://USER:PASSWORD@HOST/NAME, with any @ in the password written as %40. "
                "Leave it out to use SQLite."
            )
        try:
            return cls(url.set(drivername="postgresql+psycopg"))
        except ImportError:
            raise InputError("--database needs PostgreSQL's driver: pip install 'twyman[postgresql]'") from None

    def reading(self) -> AbstractContextManager[Connection]:
        """Sees one moment, and never waits for a writer."""
        return self._reader.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Commits at the end of the block, unless that raises or rolls back."""
        with self._queued() if self.is_shared else nullcontext(), self._writer.begin() as connection:
            if self.is_shared:
                take_turn(connection, _WAIT_SECONDS)
            if self._fence:
                self._fence(connection)
            yield connection

    def urgently(self) -> AbstractContextManager[Connection]:
        """A transaction that waits neither for other writers nor for a free connection."""
        return self._urgent.begin()

    def fenced(self, fence: Callable[[Connection], None]) -> "Database":
        """The same database, where `fence` can refuse each write from inside its transaction."""
        view = copy.copy(self)
        view._fence = fence
        return view

    def close(self) -> None:
        for engine in (self._writer, self._urgent):
            engine.dispose()

    @contextmanager
    def _queued(self) -> Iterator[None]:
        """Writers wait without a connection, so they cannot take all those that readers need."""
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise exc.TimeoutError(f"Other writers have held the database for {_WAIT_SECONDS} seconds.")
        try:
            yield
        finally:
            self._turn.release()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "twyman.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def take_turn(connection: Connection, seconds: int) -> None:
    """On PostgreSQL: waits for the other writers, and keeps them out until the transaction ends."""
    connection.execute(_TAKE_TURN, {"patience": f"{seconds}s"})


def cause(error: BaseException) -> str:
    """For the log: the driver's own words, on one line and without the statement."""
    return " ".join(str(getattr(error, "orig", None) or error).split())


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver would leave reads and migrations outside any transaction
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
