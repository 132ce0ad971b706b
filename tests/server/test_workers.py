"""Work in a process of its own."""

import subprocess
import sys

from server.running import ENVIRONMENT, PATIENCE

SLOW = """
import sys, time

def work(progress):
    print("working", file=sys.stderr, flush=True)
    time.sleep(300)
"""
SERVER = "import slow; from twyman.service.workers import Workers; Workers('.').run(slow.work)"


def test_a_killed_server_leaves_no_worker_behind(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    variables = ENVIRONMENT | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", SERVER], cwd=tmp_path, env=variables, stderr=subprocess.PIPE
    ) as server:
        assert server.stderr.readline() == b"working\n"
        server.kill()
        assert server.communicate(timeout=PATIENCE)[1] == b""  # the pipe ends when the worker has too
