"""The command line: runs the parts, prints their tables and counts the misses."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from calibration import (
    aa,
    aborts,
    bandit,
    clusters,
    digests,
    engines,
    factors,
    faults,
    healthy,
    parity,
    replay,
    sequential,
)
from calibration.tables import Table

# Each part, with its default number of runs.
PARTS: dict[str, tuple[Callable[[Generator, int], Iterator[Table]], int]] = {
    "parity": (parity.run, 2),
    "aa": (aa.run, 10_000),
    "sequential": (sequential.run, 4_800),
    "faults": (faults.run, 20),
    "healthy": (healthy.run, 504),
    "aborts": (aborts.run, 600),
    "digests": (digests.run, 5_000),
    "factors": (factors.run, 1_000),
    "bandit": (bandit.run, 10_000),
    "clusters": (clusters.run, 10_000),
    "replay": (replay.run, 2_000),
    "engines": (engines.run, 1),
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    misses = 0
    for place, (name, (run, runs)) in enumerate(PARTS.items()):
        if options.part is None or name in options.part:
            print(f"Running {name}...", file=sys.stderr)
            # A part has a stream of its own, so it gives the same figures when run alone.
            for table in run(np.random.default_rng([options.seed, place]), options.runs or runs):
                print(table, end="\n\n", flush=True)
                misses += sum(row.misses for row in table.rows)
    print(f"Targets missed: {misses}." if misses else "Every target is met.")
    return int(misses > 0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m calibration", description="Measure error rates against their targets.")
    defaults = ", ".join(f"{runs:,} for {name}" for name, (_, runs) in PARTS.items())
    parser.add_argument("--part", nargs="+", choices=list(PARTS), help="run only these parts")
    parser.add_argument("--runs", type=_whole_number(1), help=f"experiments in a scenario (default: {defaults})")
    parser.add_argument("--seed", type=_whole_number(0), default=0, help="the same seed gives the same figures")
    return parser


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"use a whole number from {least}, not '{text}'")
        return int(text)

    return parse
