"""A private PostgreSQL server, and the least engine that runs the stages on it."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from sqlglot import exp

from portability.typed import TypedEngine
from twyman.query import sql
from twyman.query.relation import Holds

_TYPES = {
    Holds.TEXT: "text",
    Holds.INTEGER: "bigint",
    Holds.NUMBER: "double precision",
    Holds.BOOLEAN: "boolean",
    Holds.TIME: "timestamptz",
}


@contextmanager
def running():
    """Gives a maker of engines. The server listens only on a socket in its own folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed: there is no initdb")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with TemporaryDirectory(prefix="twyman-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        control = [Path(initdb).resolve().with_name("pg_ctl"), "--pgdata=data", "--log=log", "--wait"]
        run([initdb, "--pgdata=data", "--username=twyman", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8"])
        run([*control, "-o", f"-k '{folder}' -c listen_addresses='' -c fsync=off -c jit=off -c timezone=UTC", "start"])
        try:
            with psycopg.connect(host=folder, user="twyman", dbname="postgres", autocommit=True) as connection:
                yield partial(PostgresEngine, connection)
        finally:
            run([*control, "--mode=immediate", "stop"])


class PostgresEngine(TypedEngine):
    dialect = "postgres"

    def __init__(self, connection):
        super().__init__()
        self._connection = connection

    def load(self, name, table, columns):
        declared = ", ".join(f'"{column.name}" {_TYPES[column.holds]}' for column in columns)
        self._connection.execute(f"CREATE TEMPORARY TABLE {name} ({declared})")
        with self._connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in table.to_pylist():
                copy.write_row(list(row.values()))
        self._connection.execute(f"ANALYZE {name}")

    def microseconds(self, time):
        return sql.cast(exp.Extract(this=exp.var("EPOCH"), expression=time) * 1_000_000, "bigint")

    def stage(self, name, query, reads="often"):
        # The query may read the stage that it replaces.
        self._connection.execute(f"CREATE TEMPORARY TABLE incoming AS {self.text(query)}")
        self.drop(name)
        self._connection.execute(f"ALTER TABLE incoming RENAME TO {name}")
        self._connection.execute(f"ANALYZE {name}")
        self.names.add(name)

    def drop(self, name):
        if name in self.names:
            self._connection.execute(f"DROP TABLE {name}")
            self.names.remove(name)

    def rows(self, text):
        cursor = self._connection.execute(text)
        return [column.name for column in cursor.description], cursor.fetchall()
