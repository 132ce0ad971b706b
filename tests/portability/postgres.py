"""A private PostgreSQL server, whose defaults are as far from DuckDB's as a user's might be."""

from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import pyarrow as pa

from services import postgres as services

_TYPES = [
    (pa.types.is_integer, "bigint"),
    (pa.types.is_floating, "float8"),
    (pa.types.is_decimal, "numeric({0.precision}, {0.scale})"),
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_date, "date"),
    (lambda kind: pa.types.is_timestamp(kind) and kind.tz, "timestamptz"),
    (pa.types.is_timestamp, "timestamp"),
]
# A reader may only SELECT, and has no TEMP privilege. On a standby every transaction is read-only too.
_FOR_ANALYSIS = (
    "CREATE DATABASE shop TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr'",
    "ALTER DATABASE shop SET timezone = 'Asia/Kathmandu'",
    "ALTER DATABASE shop SET datestyle = 'German'",
    "CREATE ROLE analyst LOGIN IN ROLE pg_read_all_data",
    "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data",
    "CREATE ROLE standby LOGIN IN ROLE analyst",
    "ALTER ROLE standby SET default_transaction_read_only = on",
    "REVOKE TEMP ON DATABASE shop FROM public",
    "GRANT TEMP ON DATABASE shop TO analyst",
)


@dataclass
class Server:
    folder: str
    database: str = "postgres"

    def url(self, role="twyman"):
        return f"postgresql://{role}@/{self.database}?host={self.folder}"

    def run(self, *statements):
        """The rows of the last statement, if it has any."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursors = [connection.execute(each) for each in statements]
            return cursors[-1].description and cursors[-1].fetchall()

    def for_analysis(self):
        self.run(*_FOR_ANALYSIS)
        return Server(self.folder, "shop")

    def store(self, name, rows):
        """Makes a table of an Arrow table."""
        types = [
            next((kind.format(each.type) for test, kind in _TYPES if test(each.type)), "text") for each in rows.schema
        ]
        declared = ", ".join(f'"{column}" {kind}' for column, kind in zip(rows.column_names, types, strict=True))
        self.run(f"DROP TABLE IF EXISTS {name}", f"CREATE TABLE {name} ({declared})")
        with psycopg.connect(self.url()) as connection, connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in rows.to_pylist():
                copy.write_row(list(row.values()))


@contextmanager
def running():
    with services.running() as started:
        yield Server(started.folder)
