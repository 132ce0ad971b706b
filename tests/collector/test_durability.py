"""A real server that is killed, or runs out of disk."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from collector import sender
from collector.support import Server, table, track, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")

KILLS = int(os.environ.get("TWYMAN_TEST_KILLS", "4"))


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def wait_for_new_files(folder, count):
    old, new = set(folder.glob("*")), set()
    wait_until(lambda: new.update(set(folder.glob("*")) - old) or len(new) >= count, pause=0.001)


def test_kills_under_load_lose_nothing_acknowledged_and_double_nothing(tmp_path):
    server, draw, acknowledged = Server(tmp_path), random.Random(5), tmp_path / "acknowledged"
    staging = server.log.folder / "staging"
    with acknowledged.open("w") as output:
        load = subprocess.Popen([sys.executable, sender.__file__, server.url], stdout=output)
    try:
        for turn in range(KILLS):
            server.start()
            before = acknowledged.stat().st_size
            wait_until(lambda before=before: acknowledged.stat().st_size > before)
            [worker] = server.children()
            if turn % 4:  # in the middle of a compaction or a merge
                wait_for_new_files(staging, draw.randint(1, 6))
            time.sleep(draw.random() * (0.02 if turn % 4 else 0.5))
            if turn % 4 > 1:
                os.kill(worker, signal.SIGKILL)
            if turn % 4 == 3:  # the server replaces its worker
                wait_until(lambda worker=worker: set(server.children()) - {worker})
                [worker] = server.children()
            server.process.kill()
            server.process.wait()
            wait_until(lambda worker=worker: is_gone(worker))
    finally:
        for process in (load, server.process):
            process.kill()
            process.wait()
    assert list(server.log.folder.glob("parquet/**/*.parquet"))
    values = table(server.log)["value"].to_numpy()
    expected = np.array(acknowledged.read_text().split(), int)[:, None] * sender.SIZE + np.arange(sender.SIZE)
    print(f"{KILLS} kills, {expected.size:,} events acknowledged, {len(values):,} stored")
    assert len(np.unique(values)) == len(values)
    assert np.isin(expected, values).all()


def test_a_full_disk_gets_503_and_intake_resumes_with_room(tmp_path):
    server, acknowledged = Server(tmp_path), []

    def send():
        event = track(id=str(len(acknowledged)), value=len(acknowledged), properties={"x": os.urandom(9000).hex()})
        reply = client.post("/v1/events", json={"events": [event]})
        if reply.status_code == 200:
            acknowledged.append(event["value"])
        return reply

    def limit_files_to(size):
        for pid in (server.process.pid, *server.children()):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with server.running() as client:
        limit_files_to(400_000)
        refused = next(reply for reply in (send() for _ in range(1000)) if reply.status_code != 200)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        limit_files_to(1000)  # so that compaction fails too
        time.sleep(1)
        assert send().status_code == 503
        limit_files_to(resource.RLIM_INFINITY)
        assert len(acknowledged) > 3
        assert send().status_code == 200
        wait_until(lambda: client.get("/health").json()["production"]["stored"] == len(acknowledged))
    assert sorted(table(server.log)["value"].to_pylist()) == acknowledged


def test_the_collector_never_loads_duckdb():
    program = "import sys, twyman.server.collect, twyman.store.events.worker; sys.exit('duckdb' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
