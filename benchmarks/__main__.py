"""Times Twyman and its peers on the same files, and fails if their raw answers differ."""

import argparse
import compileall
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.compare import disagreements, summary
from benchmarks.measure import ANALYZE, Command, best_runs
from benchmarks.peer_environment import peer_python
from benchmarks.workload import FULL_SIZE, written

HERE = Path(__file__).parent
AA_SIZE = 100_000


def main() -> None:
    options = _options()
    for sources in ("src", "sdk/python"):  # as pip does when it installs, and did for the peers
        compileall.compile_dir(HERE.parent / sources, quiet=1)
    python = peer_python(options.peer_python)
    data = written(options.users, options.data)
    aa_data = data if options.users <= AA_SIZE else written(AA_SIZE)
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "users.csv")
        subprocess.run([sys.executable, HERE / "small_table.py", table], check=True)
        commands = _commands(python, data, table, _write_sequential_spec(data, Path(scratch)), aa_data)
        runs = best_runs(commands, options.repeats, Path(scratch))
        if different := disagreements(runs):
            sys.exit("\n".join(["The raw differences are not equal:", *different]))
    print(f"\n{data}, best of {options.repeats}, on {os.cpu_count()} {platform.machine()} cores")
    print(f"The raw differences equal the peers'. The targets are for {FULL_SIZE:,} users, and {AA_SIZE:,} for A/A.\n")
    print(summary(runs))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="the workload's folder (default: benchmarks/data/USERS)")
    parser.add_argument("--users", type=int, default=FULL_SIZE, help="the size of a workload that must be written")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command; the fastest counts")
    parser.add_argument("--peer-python", help="a Python 3.12 or later to install the peers with")
    options = parser.parse_args()
    if options.repeats < 1 or options.users < 5000:
        parser.error("--repeats must be at least 1, and --users at least 5000 so that every segment has events")
    return options


def _write_sequential_spec(data: Path, scratch: Path) -> Path:
    """`m100` with a plan, so that it is analysed at every daily look."""
    spec = json.loads((data / "twyman.yaml").read_text())
    spec["experiments"]["m100"]["duration"] = "14d"
    for log in (spec["exposures"], *spec["sources"].values()):
        log["path"] = str(data.absolute() / log["path"])
    path = scratch / "sequential.yaml"
    path.write_text(json.dumps(spec))
    return path


def _commands(python: Path, data: Path, table: Path, sequential: Path, aa_data: Path) -> dict[str, Command]:
    return {
        "m100": [*ANALYZE, data / "twyman.yaml", "--experiment", "m100"],
        "sequential": [*ANALYZE, sequential, "--experiment", "m100"],
        "aa": [ANALYZE[0], "aa", "--json", aa_data / "twyman.yaml", "--experiment", "m100"],
        "peer": [python, HERE / "peer_scorecard.py", data],
        "floor": [python, HERE / "peer_scorecard.py", data, "--floor"],
        "m1000": [*ANALYZE, data / "twyman.yaml", "--experiment", "m1000"],
        "small": [*ANALYZE, table],
        "ttest": [python, HERE / "peer_ttest.py", table],
    }


if __name__ == "__main__":
    main()
