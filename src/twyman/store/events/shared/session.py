"""One connection to PostgreSQL, and the lock that lets one server at a time change the log."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg

from twyman.errors import InputError
from twyman.store import address
from twyman.store.events.disk import Unavailable
from twyman.store.events.tables import Rows

SILENCE_SECONDS = 8.0  # a holder of the lock that says nothing for this long is thrown out
_STUCK_SECONDS = 120  # a step that gets nowhere for this long falls silent, as when its disk hangs
_BEAT_SECONDS = 1

_LOCK_CLASS = 0x74776C67  # with the schema's number, since installations may share a database
_LOCK = f"{_LOCK_CLASS}, (SELECT oid FROM pg_namespace WHERE nspname = current_schema())::int"
_EVICT = f"""
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND (classid::int, objid::int) = ({_LOCK}) AND datname = current_database()
  AND state_change < clock_timestamp() - make_interval(secs => ?)
"""
_PATIENCE = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 5, "keepalives_interval": 1}
_SETTINGS = """
SET synchronous_commit = on; SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '60s'; SET statement_timeout = 0; SET lock_timeout = 0
"""


class Session:
    """It never connects by itself: a step that has lost its connection has lost the lock, and must not go on."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters: dict[str, Any] = _PATIENCE | dict(parameters)
        self._connection: psycopg.Connection[Any] | None = None
        self._advanced = 0.0

    def revive(self) -> None:
        if not self._connection or self._connection.closed:
            with _failures():
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
                self._connection.execute(_SETTINGS)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def advance(self) -> None:
        """Says that the step is getting on."""
        self._advanced = time.monotonic()

    def execute(self, text: str, values: Sequence[object] = ()) -> Rows:
        with self._using() as connection:
            return connection.execute(_spelt(text), _storable(values, connection), binary=True)

    def execute_each(self, text: str, rows: Iterable[Sequence[object]]) -> None:
        with self._using() as connection:
            if listed := [_storable(row, connection) for row in rows]:
                connection.cursor().executemany(_spelt(text), listed)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._using() as connection, connection.transaction():
            yield

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The lock goes with the connection, which also makes every commit. So a former holder can commit nothing."""
        self.revive()
        while not self._try_lock():
            self.execute(_EVICT, [SILENCE_SECONDS])
        self.advance()
        ended = threading.Event()
        heart = threading.Thread(target=self._beat, args=[ended], name="event log's lock", daemon=True)
        heart.start()
        try:
            yield
        finally:
            ended.set()
            heart.join()
            try:
                self.execute(f"SELECT pg_advisory_unlock({_LOCK})")
            except Unavailable:
                self.close()

    def _try_lock(self) -> bool:
        """It waits in line for a while, so that a busy server cannot keep the others out."""
        with self._using() as connection:
            try:
                connection.execute(f"SET LOCAL lock_timeout = '2s'; SELECT pg_advisory_lock({_LOCK})")
            except psycopg.errors.LockNotAvailable:
                connection.execute("SELECT pg_advisory_unlock_all()")  # it may have come as the time ran out
                return False
        return True

    def _beat(self, ended: threading.Event) -> None:
        while not ended.wait(_BEAT_SECONDS) and self._connection:
            if time.monotonic() - self._advanced < _STUCK_SECONDS:
                with suppress(psycopg.Error):
                    self._connection.execute("")

    @contextmanager
    def _using(self) -> Iterator[psycopg.Connection[Any]]:
        assert self._connection
        self.advance()
        with _failures():
            yield self._connection


def parameters_of(url: str) -> dict[str, Any]:
    parsed = address.parsed(url)
    return dict(parsed.get_dialect()().create_connect_args(parsed)[1])


def require_direct(parameters: Mapping[str, Any]) -> None:
    """Where clients share sessions they share the lock, and two servers could store the same events.

    Such a pooler either takes its sessions in turn, or hands out the one that was last used.
    """
    with closing(Session(parameters)) as one, closing(Session(parameters)) as other:
        one.revive()
        other.revive()
        first, again, another = (each.execute("SELECT pg_backend_pid()").fetchone() for each in (one, one, other))
    if first != again or first == another:
        raise InputError(
            "--database leads to a pooler that shares sessions, as PgBouncer does by transaction. Events could then "
            "count twice. Give the database's own address, or that of a pool by session."
        )


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0].rstrip(".")  # later lines may quote a row
        raise Unavailable(f"The event log's database cannot be used: {reason}.") from None


def _spelt(text: str) -> str:
    return text.replace("@", "log_").replace("?", "%s")


def _storable(values: Sequence[object], connection: psycopg.Connection[Any]) -> list[object]:
    """A rejected event may hold a NUL, or a letter that the database's encoding lacks. Neither may fail its batch."""
    encoding = "utf-8" if connection.info.parameter_status("server_encoding") in ("UTF8", "SQL_ASCII") else "ascii"
    return [
        value.replace("\0", "\ufffd").encode(encoding, "backslashreplace").decode() if isinstance(value, str) else value
        for value in values
    ]
