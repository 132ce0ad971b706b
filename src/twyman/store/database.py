"""The connection to SQLite or PostgreSQL, with its schema brought up to date.

On both, writers go one at a time, so what a transaction has read still holds when it commits.
"""

import copy
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, text

from twyman.errors import InputError, not_installed
from twyman.store import address, strict_json
from twyman.store.events.tables import DURABLE

OUTAGES = (exc.OperationalError, exc.TimeoutError)  # after which the same request may work

_WAIT_SECONDS = 30
_WRITERS_LOCK = int.from_bytes(b"twyman")
# The first limit frees the lock from a command that hangs. A server that hangs is evicted sooner.
_TAKE_TURN = text(
    "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
    "set_config('synchronous_commit', 'on', true), set_config('lock_timeout', :patience, true), "
    f"pg_advisory_xact_lock({_WRITERS_LOCK})"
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
        self.name = address.name_of(url) if self.is_shared else str(url.database)
        self.address = address.without_secrets(url) if self.is_shared else None
        self.client = f"twyman-{uuid.uuid4().hex[:16]}"  # what PostgreSQL calls these connections
        self._fence: Callable[[Connection], None] | None = None
        self._turn = threading.Lock()
        self._reader: Engine
        self._writer: Engine
        if self.is_shared:
            network = {name: value for name, value in _NETWORK.items() if name not in url.query}
            make = partial(
                create_engine,
                url,
                # Whatever the database's default: a stricter level would show a writer the moment before its turn.
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                hide_parameters=True,
                json_serializer=strict_json.dumps,
                json_deserializer=strict_json.loads,
                connect_args=network | {"application_name": self.client},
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
    def at(cls, url: str) -> "Database":
        try:
            return cls(address.parsed(url))
        except ImportError:
            raise not_installed("--database", "postgresql") from None

    def reading(self) -> AbstractContextManager[Connection]:
        """Sees one moment, and never waits for a writer."""
        return self._reader.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Commits at the end of the block, unless that raises or rolls back."""
        with self._queued(), self._writer.begin() as connection:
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
        """Writers wait without a connection, so they cannot take all those that readers need.

        Nor can one write during another's checkpoint, which may corrupt a database before SQLite 3.51.3.
        """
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
    connection.executescript(f"{DURABLE}; PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
