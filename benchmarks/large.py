"""Times the 100-metric scorecard at ten times the usual size, with the default settings."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import ANALYZE, Command, best_runs, mark
from benchmarks.workload import FULL_SIZE, written

MOST_GIB = 8
MOST_COST = 12


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("--data", type=Path, help="the smaller workload's folder (default: benchmarks/data/USERS)")
    parser.add_argument("--large-data", type=Path, help="the larger one's, which takes 9 GB at full size")
    parser.add_argument("--users", type=int, default=FULL_SIZE, help="the size of the smaller, if it must be written")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each command; the fastest counts")
    options = parser.parse_args()
    folders = {"small": written(options.users, options.data), "large": written(10 * options.users, options.large_data)}
    commands: dict[str, Command] = {name: [*ANALYZE, each, "--experiment", "m100"] for name, each in folders.items()}
    with TemporaryDirectory() as scratch:
        runs = best_runs(commands, options.repeats, Path(scratch))
        print(f"\n{'Users':>12}{'Events':>14}{'Seconds':>9}{'CPU':>8}{'Peak GiB':>10}")
        for run in runs.values():
            report = json.loads(run.output.read_text())
            users, events = sum(report["units"].values()), report["inputs"][-1]["rows"]
            print(f"{users:12,}{events:14,}{run.seconds:9.1f}{run.cpu_seconds:8.1f}{run.peak_gib:10.2f}")
    cost, gib = runs["large"].seconds / runs["small"].seconds, runs["large"].peak_gib
    print(f"\n{cost:.1f}x the time (target: at most {MOST_COST}x) {mark(cost <= MOST_COST)}")
    print(f"{gib:.2f} GiB (target: at most {MOST_GIB} GiB) {mark(gib <= MOST_GIB)}")


if __name__ == "__main__":
    main()
