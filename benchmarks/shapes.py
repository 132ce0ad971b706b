"""Times each shape of analysis beside the engine's floor, at one size and at ten times it.

Each runs in a process of its own, forked once the libraries are loaded, so that start-up hides no growth.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.measure import RSS_UNIT, mark
from benchmarks.shape_jobs import SHAPES, floor, write_logs

MOST_GROWTH = 13
_LOADED = [
    "benchmarks.shape_jobs",
    "twyman.cli",
    "twyman.analysis.assemble",
    "twyman.analysis.log_study",
    "twyman.engines.duck",
]
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_gib: float


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shapes", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the shapes whose names hold one of these words")
    parser.add_argument("--users", type=int, default=200_000, help="the larger size")
    options = parser.parse_args()
    multiprocessing.set_forkserver_preload(_LOADED)
    small, large = (_apart(write_logs, users) for users in (options.users // 10, options.users))
    print(f"{options.users:,} users, and the growth from a tenth as many\n")
    print(f"{'':28}{'CPU s':>8}{'x floor':>9}{'Peak GiB':>10}{'x time':>8}{'x memory':>10}")
    names = [name for name in SHAPES if not options.only or any(word in name for word in options.only)]
    least, growth = None, 0.0
    for name in ("the floor", *names):
        before, cost = (_apart(_cost, name, logs) for logs in (small, large))
        least = least or cost.cpu_seconds
        slower, larger = cost.cpu_seconds / before.cpu_seconds, cost.peak_gib / before.peak_gib
        growth = max(growth, slower, larger) if name in SHAPES else growth
        figures = f"{cost.cpu_seconds:8.2f}{cost.cpu_seconds / least:9.1f}{cost.peak_gib:10.2f}"
        print(f"{name:28}{figures}{slower:8.1f}{larger:10.1f}", flush=True)
    print(f"\nTen times the input costs up to {growth:.1f}x (target: {MOST_GROWTH}x) {mark(growth <= MOST_GROWTH)}")


def _apart(work: Callable[..., _Result], *arguments: object) -> _Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def _cost(name: str, logs: Path) -> Cost:
    from twyman.cli import app

    with TemporaryDirectory() as scratch, Path(os.devnull).open("w") as out, redirect_stdout(out), redirect_stderr(out):
        start = time.process_time()
        if name not in SHAPES:
            floor(logs)
        elif status := app(SHAPES[name].arguments(logs, Path(scratch)), standalone_mode=False):
            raise RuntimeError(f"{name} ended with status {status}")
        return Cost(time.process_time() - start, getrusage(RUSAGE_SELF).ru_maxrss * RSS_UNIT / 2**30)


if __name__ == "__main__":
    main()
