"""One connection to PostgreSQL, and the lock that lets one server at a time change the log."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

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
_SETTINGS = "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '60s'; SET statement_timeout = 0"


class Session:
    """It never connects by itself: a step that has lost its connection has lost the lock, and must not go on."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters: dict[str, Any] = _PATIENCE | {**parameters, "client_encoding": "utf8"}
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
            return connection.execute(_spelt(text), _storable(values), binary=True)

    def execute_each(self, text: str, rows: Iterable[Sequence[object]]) -> None:
        if listed := [_storable(row) for row in rows]:
            with self._using() as connection:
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


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0].rstrip(".")  # later lines may quote a row
        raise Unavailable(f"The event log's database cannot be used: {reason}.") from None


def _spelt(text: str) -> str:
    return text.replace("@", "log_").replace("?", "%s")


def _storable(values: Sequence[object]) -> list[object]:
    """PostgreSQL's text cannot hold a NUL, which a rejected event may."""
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
