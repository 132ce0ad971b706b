"""Wall time and peak memory of whole processes."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

ANALYZE: Command = [Path(sys.executable).with_name("twyman"), "analyze", "--json"]

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gib: float
    output: Path  # left on disk, since a child's peak counts this process's own
    cpu_seconds: float = 0


def best_runs(commands: Mapping[str, Command], repeats: int, scratch: Path) -> dict[str, Run]:
    """Each command's fastest run. They take turns, so that a busy spell on the machine slows them all."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for turn in range(1, repeats + 1):
        for name, command in commands.items():
            runs[name].append(run := measure(command, scratch / f"{name}.json"))
            print(f"{turn} of {repeats}: {name} took {run.seconds:.2f} s", file=sys.stderr)
    return {name: min(tries, key=lambda run: run.seconds) for name, tries in runs.items()}


def measure(command: Command, output: Path) -> Run:
    errors = output.with_suffix(".errors")
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{shlex.join(map(str, command))} ended with status {process.returncode}:\n{errors.read_text()}")
    return Run(seconds, usage.ru_maxrss * RSS_UNIT / 2**30, output, usage.ru_utime + usage.ru_stime)


def mark(met: bool) -> str:
    return "met" if met else "MISSED"
