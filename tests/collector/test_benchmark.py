"""The benchmark of intake runs, and finds every event."""

import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_a_short_run():
    server = shlex.join([sys.executable, str(HERE / "server.py")]) + " {dir} {port}"
    options = ["--seconds", "0.1", "--key", "secret", "--command", server]
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.intake", *options], cwd=HERE.parents[1])
    assert b"events are in Parquet" in output
