"""Two real servers under load, which are killed and stopped."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from collector import sender
from collector.support import Server, table, wait_until
from shared_log.support import follow, on_s3, values

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

KILLS = int(os.environ.get("TWYMAN_TEST_KILLS", "2"))


def stop_in_mid_write(server):
    """Its compactor is left stopped, with the turn and with files that it has not committed."""
    [worker] = server.children()
    while True:
        wait_until(lambda: list(server.folder.glob("events/working/*/staging/*")), pause=0.001)
        os.kill(worker, signal.SIGSTOP)
        time.sleep(0.05)
        if list(server.folder.glob("events/working/*/staging/*")):
            return worker
        os.kill(worker, signal.SIGCONT)


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@on_s3
def test_kills_in_mid_write_lose_nothing_acknowledged_and_double_nothing(site, monkeypatch):
    monkeypatch.setenv("TWYMAN_DATABASE", site.database)
    monkeypatch.setenv("TWYMAN_LOG", site.location)
    servers, acknowledged = [Server(site.root / name) for name in ("one", "other")], site.root / "acknowledged"
    watcher = site.open("watcher")
    feed, seen = follow(watcher)
    with acknowledged.open("a") as output:  # both send the same ids
        loads = [
            subprocess.Popen([sys.executable, sender.__file__, each.url, "0.2"], stdout=output) for each in servers
        ]
    try:
        for server in servers:
            server.start()
        for turn in range(KILLS):
            victim = servers[turn % 2]
            os.kill(stop_in_mid_write(victim), signal.SIGKILL)
            victim.process.kill()
            victim.process.wait()
            watcher.drain()
            seen += values(feed.take())
            if turn < KILLS - 1:
                victim.start()
                wait_until(lambda victim=victim: len(list(victim.folder.glob("events/working/*"))) == 1)
    finally:
        alive = [server for server in servers if hasattr(server, "process") and server.process.poll() is None]
        compactors = [pid for server in alive for pid in server.children()]
        for process in (*loads, *(server.process for server in alive)):
            process.kill()
            process.wait()
    wait_until(lambda: not any(map(is_running, compactors)))  # one could still commit a round
    found = table(watcher)["value"].to_numpy()
    expected = np.array(acknowledged.read_text().split(), int)[:, None] * sender.SIZE + np.arange(sender.SIZE)
    print(f"{KILLS} kills, {len(np.unique(expected)):,} events acknowledged, {len(found):,} stored")
    assert len(np.unique(found)) == len(found)
    assert expected.size and np.isin(expected, found).all()
    assert sorted(seen + values(feed.take())) == sorted(found)
