"""A real `twyman serve` process on a free loopback port, for any test that needs one.

with running(tmp_path / "data") as server:
    server.apply(SPEC)
    server.post("/v1/experiments/checkout/start")
    client = Client(url=server.url, key=server.key("sdk"))
"""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import httpx

from twyman.service import keys
from twyman.service.platform import Actor, Platform
from twyman.store.folder import DataFolder

TWYMAN = [sys.executable, "-m", "twyman"]
PATIENCE = 120
# Nothing of the developer's may point a command at another server.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TWYMAN_")}
ENVIRONMENT["NO_PROXY"] = "127.0.0.1"


def twyman(*arguments, cwd=None, **variables):
    command = [*TWYMAN, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True, timeout=PATIENCE
    )


def eventually(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


class Server:
    """Requests and commands use `admin` unless they are given another key."""

    def __init__(self, folder, process, errors, database):
        self.folder, self.process, self._errors, self._database = Path(folder), process, errors, database
        eventually(lambda: " at http" in self.log or process.poll() is not None)
        assert process.poll() is None, self.log
        self.url = re.search(r"http://\S+", self.log)[0]
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        self.environment = "production"
        self.admin = self.key("admin")

    @property
    def log(self):
        return os.pread(self._errors.fileno(), 2**20, 0).decode()

    def key(self, scope, environment=None):
        """Made on the folder, by another process than the server's."""
        with closing(DataFolder(self.folder).open_database(self._database)) as database:
            return keys.create(Platform(database), Actor("test", environment or self.environment), scope)[0]

    def get(self, path, key=None, **query):
        return self.http.get(path, params=query, headers=bearer(key or self.admin))

    def post(self, path, key=None, **body):
        return self.http.post(path, json=body, headers=bearer(key or self.admin))

    def apply(self, text, key=None, **options):
        return self.post("/v1/apply", key, text=text, **options).raise_for_status().json()

    def command(self, *arguments, key=None, cwd=None):
        return twyman(*arguments, cwd=cwd, TWYMAN_URL=self.url, TWYMAN_KEY=key or self.admin)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


@contextmanager
def running(folder, *options, database=None):
    """`options` go to `twyman serve`."""
    command = [*TWYMAN, "serve", "--dir", str(folder), "--port", "0", *map(str, options)]
    variables = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("AWS_")}
    variables |= {name: value for name, value in os.environ.items() if name.startswith("AWS_")}  # a test's own store
    variables |= {"TWYMAN_DATABASE": database} if database else {}
    with TemporaryFile() as errors, subprocess.Popen(command, stderr=errors, env=variables) as process:
        try:
            server = Server(folder, process, errors, database)
            with closing(server.http):
                yield server
            server.stop()
        finally:
            process.kill()
