"""A real `twyman serve` that can be stopped and started on one port, and what its processes hold. Linux only."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.intake import TWYMAN, free_port, wait_for
from twyman.store.folder import DataFolder

WORKER = "worker"
_NAMES = {"--port": "server", "compacts events": "compactor", "watches guardrails": "watch"}  # by an argument


class Restartable:
    """Several may share the folder, if there is a database."""

    def __init__(self, folder: Path, database: str | None) -> None:
        self.data, self.log, self.port = folder / "data", folder / "server.log", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._temporary = folder / "tmp"
        self._temporary.mkdir(exist_ok=True)
        self._variables = os.environ | {"TWYMAN_DATABASE": database or "", "TMPDIR": str(self._temporary)}

    def command(self, *arguments: str | Path) -> str:
        return subprocess.check_output([TWYMAN, *arguments, "--dir", self.data], env=self._variables, text=True).strip()

    def start(self) -> None:
        serve = [TWYMAN, "serve", "--dir", str(self.data), "--port", str(self.port)]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(serve, env=self._variables, stderr=log, start_new_session=True)
        wait_for(self._process, self.port)

    def stop(self, how: signal.Signals) -> None:
        """Only the server gets the signal: its children must end by themselves."""
        self._process.send_signal(how)
        if (status := self._process.wait()) and how == signal.SIGTERM:
            sys.exit(f"The server ended with status {status}.")

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def leads(self) -> bool:
        return bool(httpx.get(f"{self.url}/health", timeout=60, trust_env=False).json()["scheduler"])

    def folders(self) -> dict[str, float]:
        """In MiB."""
        data = DataFolder(self.data)
        scratch = [data.scratch, self._temporary, data.events / "snapshots", data.events / "working"]
        places = {"scratch": scratch, "data": [self.data]}
        return {name: sum(map(_bytes_under, each)) / 2**20 for name, each in places.items()}


def processes(server: int) -> Iterator[tuple[str, dict[str, float]]]:
    """The name of a server and of each descendant, which share its session, and what each holds.

    Memory is a process's own, without the pages of libraries and other files, which the system can take back.
    """
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (path / "stat").read_text().rpartition(")")[2].split()
            if int(fields[3]) == server and int(fields[21]):
                _, resident, shared, *_ = map(int, (path / "statm").read_text().split())
                words = (path / "cmdline").read_text().split("\0")
                name = next((_NAMES[word] for word in words if word in _NAMES), WORKER)
                mib, files = (
                    (resident - shared) * os.sysconf("SC_PAGE_SIZE") / 2**20,
                    len(list((path / "fd").iterdir())),
                )
                yield name, {"MiB": mib, "threads": int(fields[17]), "files": files}


def _bytes_under(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
