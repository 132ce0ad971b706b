"""A private PostgreSQL server, which a test may stop and start."""

import itertools
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

PASSWORD = "pg-secret-4711"  # it is never asked for, but must never be shown


class Postgres:
    """It listens only on a socket in its own folder."""

    def __init__(self, programs, folder, user):
        self.programs, self.folder, self._user = programs, folder, user
        self._numbers = itertools.count()

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-k '{self.folder}' -c listen_addresses='' -c fsync=off -c jit=off -c timezone=UTC"
        self.run("pg_ctl", "--pgdata=data", "--log=log", "--wait", "-o", options, "start")

    def stop(self):
        """As in a crash."""
        self.run("pg_ctl", "--pgdata=data", "--wait", "--mode=immediate", "stop")

    def url(self, name="postgres"):
        return f"postgresql://twyman:{PASSWORD}@/{name}?host={self.folder}"

    def load(self, url, dump):
        command = [self.programs / "psql", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(command, input=dump, check=True, stdout=subprocess.DEVNULL)

    def database(self):
        """The URL of a new, empty one."""
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed: there is no initdb")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with TemporaryDirectory(prefix="twyman-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        server = Postgres(Path(initdb).resolve().parent, folder, user)
        server.run("initdb", "--pgdata=data", "--username=twyman", "--auth=trust", "--no-sync", "--no-locale", "-EUTF8")
        server.start()
        try:
            yield server
        finally:
            if Path(folder, "data/postmaster.pid").exists():
                server.stop()
