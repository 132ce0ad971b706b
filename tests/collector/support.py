"""Events, and ways to run and read a collector."""

import asyncio
import itertools
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from twyman.store.events import EventLog
from twyman.store.events.wire import sort_events

NOON = 1772452800.0  # 2026-03-02 12:00 UTC
DAY = 86_400
SECRET = {"Authorization": "Bearer secret"}

_ids = itertools.count()


class InProcess:
    """Stands in for the worker where its process is not the point, since each takes a second to start."""

    def __init__(self, make, *_):
        self._resident = make()
        self.close = getattr(self._resident, "close", lambda: None)

    def call(self, step, *arguments):
        return step(self._resident, *arguments)


class Clock:
    now = NOON

    def __call__(self):
        return self.now


def track(unit="u1", event="purchase", **fields):
    return {"type": "track", "id": f"id-{next(_ids)}", "time": NOON - 60, "unit": unit, "event": event} | fields


def exposure(unit="u1", variant="a", **fields):
    named = {"unit": unit, "experiment": "e", "variant": variant, "version": 1}
    return {"type": "exposure", "id": f"id-{next(_ids)}", "time": NOON - 120} | named | fields


def link(unit, alias):
    return {"type": "link", "time": NOON - 60, "unit": unit, "alias": alias}


def append(log, *events, environment="production", **options):
    asyncio.run(log.append(environment, sort_events(json.dumps(event).encode() for event in events), **options))


def table(log, kind="events", environment="production", **options):
    with log.snapshot(environment, **options) as logs:
        files = sorted(Path(logs.paths[kind]).iterdir()) if kind in logs.paths else []
        return pa.concat_tables(map(pq.read_table, files), promote_options="default") if files else None


def stored(log, kind="events", **options):
    rows = table(log, kind, **options)
    return rows.to_pylist() if rows else []


def column(log, name, kind="events", **options):
    return [row[name] for row in stored(log, kind, **options)]


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


class Server:
    """A real process on loopback."""

    def __init__(self, folder):
        self.folder = folder
        self.log = EventLog(folder / "events")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        script = Path(__file__).with_name("server.py")
        self.process = subprocess.Popen([sys.executable, script, self.folder, str(self.port)])
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def children(self):
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    @contextmanager
    def running(self):
        self.start()
        try:
            with httpx.Client(base_url=self.url, headers=SECRET, trust_env=False, timeout=60) as client:
                yield client
        finally:
            self.process.terminate()
            self.process.wait()
