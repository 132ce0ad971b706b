"""One transaction on one snapshot, which is never committed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from twyman.engines.base import EngineError, OutageError
from twyman.engines.postgres.dialect import UNICODE_COLLATIONS
from twyman.engines.remote.engine import brief
from twyman.spec.connections import Address

DEFAULT_TIMEOUT = timedelta(minutes=30)

_TIMEOUT = re.compile(r"(?<=[?&])statement_timeout=([^&]*)&?")
_CONNECTION = {"connect_timeout": "10", "fallback_application_name": "twyman", "keepalives_idle": "60"}
_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "extra_float_digits": "1",
    "standard_conforming_strings": "on",
    "jit": "off",  # compiling our long expressions takes longer than running them
    "enable_nestloop": "off",  # one low estimate would make a join quadratic
    "default_statistics_target": "20",
    # A table's rows are numbered as they are scanned, so every scan must give one order.
    "synchronize_seqscans": "off",
    "max_parallel_workers_per_gather": "0",
}
_FACTS = """SELECT current_setting('server_encoding'),
    current_setting('transaction_read_only') = 'off' AND has_database_privilege(current_database(), 'TEMP'),
    ARRAY(SELECT CAST(collname AS text) FROM pg_collation WHERE collname = ANY(%s))"""
# By the class of an error's code: insufficient resources, and a limit of the program.
_CURES = {
    "53": "Give the server or the role more of that, or analyse fewer experiments at once.",
    "54": "Its rows hold about 1,000 numbers. Analyse fewer metrics at once, or simplify their expressions.",
}
_MILLISECONDS = "SELECT CAST(setting AS bigint) FROM pg_settings WHERE name = 'statement_timeout'"


class Session:
    def __init__(self, url: str) -> None:
        self.address = Address("postgresql", url, {})
        wanted = _TIMEOUT.search(url)
        plain = _TIMEOUT.sub("", url).rstrip("?&")
        try:
            options: dict[str, Any] = _CONNECTION | conninfo_to_dict(plain) | {"client_encoding": "UTF8"}
            self.connection = psycopg.connect(prepare_threshold=None, **options)
        except (psycopg.Error, UnicodeError) as error:
            raise self._unreachable(error) from None
        try:
            self._begin(unquote(wanted[1]) if wanted else None)
        except BaseException as error:
            self.connection.close()
            if isinstance(error, psycopg.Error):
                raise self._unreachable(error) from None
            raise

    def run(self, text: str, parameters: Sequence[object] | None = None) -> psycopg.Cursor[Any]:
        """In binary, by the protocol that takes only one statement. Ctrl-C cancels it on the server."""
        return self.connection.execute(text, parameters, binary=True)

    def set(self, name: str, value: str) -> None:
        self.run("SELECT set_config(%s, %s, true)", [name, value])

    @contextmanager
    def read_only(self) -> Iterator[None]:
        """Temporary tables can still be filled. Afterwards the transaction is writable, even after an error."""
        with self.connection.transaction():
            self.run("SET TRANSACTION READ ONLY")
            yield

    @property
    def is_usable(self) -> bool:
        return self.connection.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS

    def stopped(self, error: psycopg.Error) -> EngineError | None:
        """The message for an error that is no fault of the query."""
        cause = brief(self.address.censored(str(error)))
        if isinstance(error, psycopg.errors.QueryCanceled):
            cure = "raise the role's own" if self._timeout_is_roles else "add ?statement_timeout=2h to the URL"
            return EngineError(
                f"PostgreSQL stopped a query: {cause}. The statement timeout is {self._timeout / 1000:g} s. "
                f"To allow more, {cure}."
            )
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            return EngineError(f"A source tried to write: {cause}. A `query` may only read.")
        if remedy := _CURES.get((error.sqlstate or "")[:2]):
            return EngineError(f"The analysis is too large for PostgreSQL: {cause}. {remedy}")
        is_lost = isinstance(error, psycopg.OperationalError | psycopg.errors.InFailedSqlTransaction)
        if is_lost or self.connection.broken:
            return OutageError(f"PostgreSQL broke off the analysis: {cause}. Nothing was reported. Run it again.")
        return None

    def _begin(self, timeout: str | None) -> None:
        self.connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        [(encoding, self.has_temporary_tables, collations)] = self.run(_FACTS, [list(UNICODE_COLLATIONS)])
        if encoding != "UTF8":
            raise EngineError(f"The database's encoding is {encoding}, and the engine needs UTF8. Use a `connection`.")
        self.collation = next(name for name in UNICODE_COLLATIONS if name in collations)
        for name, value in _SETTINGS.items():
            self.set(name, value)
        self._limit_statements(timeout)

    def _limit_statements(self, wanted: str | None) -> None:
        """The role's own limit can be lowered, but not raised."""
        [(roles,)] = self.run(_MILLISECONDS)
        self._timeout = roles or DEFAULT_TIMEOUT // timedelta(milliseconds=1)
        if wanted is not None:
            if not re.fullmatch(r"0|[1-9]\d{0,4}(ms|s|min|h)", wanted):
                raise EngineError("statement_timeout in the engine's URL takes a time such as 90s, 10min or 2h, or 0.")
            number, unit = re.findall(r"(\d+)(\w*)", wanted)[0]
            asked = int(number) * {"s": 1000, "min": 60_000, "h": 3_600_000}.get(unit, 1)
            self._timeout = min(filter(None, (asked, roles)), default=0)
        self._timeout_is_roles = self._timeout == roles
        self.set("statement_timeout", str(self._timeout))

    def _unreachable(self, error: Exception) -> EngineError:
        cause = brief(self.address.censored(str(error))).removeprefix("connection failed: ")
        return OutageError(f"PostgreSQL cannot be reached: {cause}. Check the engine's URL, and that the server runs.")
