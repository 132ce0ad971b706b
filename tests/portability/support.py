"""Runs one job on DuckDB and on another engine, each reading the same rows in place."""

import os
import signal
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from twyman.spec.location import Location

ON_SPARK = pytest.mark.xdist_group("spark")  # one worker starts the cluster


def on(*places, slowly=()):
    """`python -m calibration --part engines` runs the test in the places where it is slow as well."""
    chosen = [*places, *(slowly if os.environ.get("TWYMAN_SLOW_ENGINES") else ())]
    marked = [pytest.param(each, marks=[ON_SPARK] * (each in ("spark", "connect"))) for each in chosen]
    return pytest.mark.parametrize("place", marked, indirect=True)


@contextmanager
def once(condition, act):
    """Acts on another thread, which never outlives the block."""
    over = threading.Event()

    def watch():
        while not over.wait(0.02):
            if condition():
                act()
                return

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def ctrl_c_once(condition):
    """Under Python's own handler. Spark's cancels everybody's jobs, and a run in the background has none."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with once(condition, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def closed_port():
    """It is held, so that no other test's server can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@dataclass
class Place:
    engine: object
    folder: Path
    server: object = None

    def put(self, name, rows):
        """Keys of a spec for DuckDB, and for this engine: a table on PostgreSQL, and the same file on Spark."""
        rows = rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(rows, preserve_index=False)
        path = self.folder / f"{name}.parquet"
        pq.write_table(rows, path)
        if self.server:
            self.server.store(name, rows)
        return {"path": str(path)}, {"table": name} if self.server else {"path": str(path)}

    def locations(self, rows, **options):
        return [Location("sample", **keys, **options) for keys in self.put("sample", rows)]

    def alike(self, document, frames, job=twyman.analyze, **options):
        """The job's answer on this engine, which must be DuckDB's."""
        keys = {name: self.put(name, rows) for name, rows in frames.items()}

        def located(side):
            sources = {name: _at(each, keys[name][side]) for name, each in document["sources"].items()}
            logs = {name: _at(document[name], keys[name][side]) for name in ("exposures", "drops") if name in document}
            return document | logs | {"sources": sources}

        found = job(located(1), engine=self.engine, **options)
        labels = {name: own["path"] for name, (own, _) in keys.items()} if self.server else {}
        assert_alike(found, job(located(0), **options), labels)
        return found


def _at(log, keys):
    return {key: value for key, value in log.items() if key != "path"} | keys


def assert_alike(found, expected, labels=None):
    def roughly(value):
        for name, path in (labels or {}).items() if isinstance(value, str) else ():
            value = value.replace(path, name)
        return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value

    ours, theirs = dict(_leaves(found.to_dict())), dict(_leaves(expected.to_dict()))
    assert ours.keys() == theirs.keys()
    different = {path: (value, theirs[path]) for path, value in ours.items() if value != roughly(theirs[path])}
    assert not different, different


def _leaves(value, path=""):
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}/{key}")
    else:
        yield path, value
