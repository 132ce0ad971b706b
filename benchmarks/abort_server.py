"""A real `twyman serve` with default settings, on loopback and in a folder of its own."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.intake import TWYMAN, free_port, wait_for

_open = build_opener(ProxyHandler({})).open


@dataclass(frozen=True)
class Server:
    url: str
    key: str

    def get(self, path: str) -> None:
        self._send(path, None)

    def post(self, path: str, **body: object) -> None:
        self._send(path, json.dumps(body).encode())

    def _send(self, path: str, body: bytes | None) -> None:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        with _open(Request(self.url + path, body, headers)) as response:
            response.read()


@contextmanager
def serving() -> Iterator[Server]:
    with TemporaryDirectory() as folder:
        key = subprocess.check_output([TWYMAN, "keys", "create", "--dir", folder, "--scope", "admin"], text=True)
        port = free_port()
        with subprocess.Popen([TWYMAN, "serve", "--dir", folder, "--port", str(port)]) as process:
            try:
                wait_for(process, port)
                yield Server(f"http://127.0.0.1:{port}", key.strip())
            finally:
                process.terminate()
