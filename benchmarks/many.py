"""Times fifteen concurrent experiments together and one by one, and one experiment over a year of history."""

import argparse
import json
import math
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from benchmarks.measure import ANALYZE, Command, Run, best_runs, mark
from benchmarks.workload import DAYS, FULL_SIZE, SEGMENTS, written

MOST_SHARE = 0.5  # of the time of separate runs
MOST_FOR_A_YEAR = 1.1  # of the time for a month
TRAFFIC = [1, 0.5, 0.5, 0.2, 0.1] * 3
COMMON = ["n_click", "s_purchase", "c_purchase", "n_page_view", "n_error"]


def plans(metrics: list[str]) -> dict[str, dict[str, Any]]:
    """They start on five days and end on three. Each has 10 to 20 metrics, of which five are everyone's."""
    rng, others = random.Random(1), [name for name in metrics if name not in COMMON and not name.startswith("r_")]
    return {
        f"test{n:02}": {
            "variants": {"control": 50, "treatment": 50}, "control": "control",
            "start": f"2026-03-{2 + n // 3:02}", "end": f"2026-03-{16 - n % 3}",
            "segments": rng.sample(list(SEGMENTS), 2), "oec": COMMON[:1], "guardrails": {COMMON[1]: "5%"},
            "diagnostics": COMMON[2:] + rng.sample(others, rng.randint(5, 15)),
        }
        for n in range(len(TRAFFIC))
    }  # fmt: skip


def write_concurrent(data: Path, scratch: Path) -> list[str]:
    """One exposure log for them all, in order of time, from the workload's visits."""
    spec = json.loads((data / "twyman.yaml").read_text())
    experiments = plans(spec["experiments"]["m100"]["diagnostics"])
    rows = [
        (key, plan["start"], plan["end"], share)
        for (key, plan), share in zip(experiments.items(), TRAFFIC, strict=True)
    ]
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        database.execute("CREATE TABLE plans (experiment TEXT, opens TIMESTAMPTZ, closes TIMESTAMPTZ, share DOUBLE)")
        database.executemany("INSERT INTO plans VALUES (?, ?, ?, ?)", rows)
        database.read_parquet(str(data / "exposures.parquet")).create_view("visits")
        database.sql(
            """SELECT experiment, visits.* REPLACE (
                 if(hash(user_id || experiment || 'arm') % 2 = 0, 'control', 'treatment') AS variant)
               FROM visits JOIN plans ON timestamp >= opens AND timestamp < closes
               WHERE hash(user_id || experiment) % 1000 < 1000 * share ORDER BY timestamp"""
        ).write_parquet(str(scratch / "exposures.parquet"))
    used = {name for plan in experiments.values() for name in (*COMMON, *plan["diagnostics"])}
    spec |= {"experiments": experiments, "metrics": {name: spec["metrics"][name] for name in sorted(used)}}
    (scratch / "twyman.yaml").write_text(json.dumps(spec))
    (scratch / "events").symlink_to(data.absolute() / "events")
    return list(experiments)


def write_year(data: Path, scratch: Path) -> None:
    """The same logs, and a file for each earlier day of a year. Those are links to one file, to spare the disk."""
    (folder := scratch / "year" / "events").mkdir(parents=True)
    days = sorted((data.absolute() / "events").iterdir())
    duckdb.execute("SET enable_progress_bar = false")
    moved = duckdb.read_parquet(str(days[0])).select("* REPLACE (timestamp - INTERVAL 30 DAY AS timestamp)")
    moved.write_parquet(str(scratch / "earlier.parquet"))
    for day in days:
        (folder / day.name).symlink_to(day)
    for number in range(365 - 2 * DAYS):
        (folder / f"earlier{number}.parquet").hardlink_to(scratch / "earlier.parquet")
    for name in ("twyman.yaml", "exposures.parquet"):
        (folder.parent / name).symlink_to(scratch / name)


def differences(ours: Any, theirs: Any, path: str) -> Iterator[str]:
    """Counts and words must be equal. Sums are taken in another order, so other numbers need only be close."""
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from differences(ours[key], theirs[key], f"{path}/{key}")
    elif isinstance(ours, float) and isinstance(theirs, float):
        yield from [f"{path}: {ours} and {theirs}"] * (not math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-9))
    elif ours != theirs:
        yield f"{path}: {ours} and {theirs}"


def disagreements(runs: dict[str, Run], keys: list[str]) -> Iterator[str]:
    read = {name: json.loads(run.output.read_text()) for name, run in runs.items()}
    for key in keys:
        yield from differences(read["all"]["reports"][key], read[key], key)
    yield from differences(read["year"]["results"], read[keys[0]]["results"], "year")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.many", description=__doc__)
    parser.add_argument("--data", type=Path, help="the workload's folder (default: benchmarks/data/USERS)")
    parser.add_argument("--users", type=int, default=FULL_SIZE, help="the size of a workload that must be written")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each command; the fastest counts")
    options = parser.parse_args()
    data = written(options.users, options.data)
    with TemporaryDirectory() as name:
        keys = write_concurrent(data, scratch := Path(name))
        write_year(data, scratch)
        commands: dict[str, Command] = {"all": [*ANALYZE, scratch, "--all"]}
        commands["year"] = [*ANALYZE, scratch / "year", "--experiment", keys[0]]
        commands |= {key: [*ANALYZE, scratch, "--experiment", key] for key in keys}
        runs = best_runs(commands, options.repeats, scratch)
        if different := list(disagreements(runs, keys)):
            sys.exit("\n".join(["The reports are not equal:", *different[:20]]))
    rows = {
        "15 experiments, one by one": [runs[key] for key in keys],
        "15 experiments, with --all": [runs["all"]],
        "One, with 28 days of events": [runs[keys[0]]],
        "One, with 365 days of events": [runs["year"]],
    }
    print(f"\nThe reports are equal.\n\n{'':30}{'Seconds':>8}{'CPU':>8}{'Peak GiB':>10}")
    for label, own in rows.items():
        seconds, cpu = sum(each.seconds for each in own), sum(each.cpu_seconds for each in own)
        print(f"{label:30}{seconds:8.1f}{cpu:8.1f}{max(each.peak_gib for each in own):10.2f}")
    share = runs["all"].seconds / sum(runs[key].seconds for key in keys)
    year = runs["year"].seconds / runs[keys[0]].seconds
    print(f"\n{share:.2f} of the time of separate runs (target: at most {MOST_SHARE}) {mark(share <= MOST_SHARE)}")
    print(f"{year:.2f}x the time for a year (target: at most {MOST_FOR_A_YEAR}x) {mark(year <= MOST_FOR_A_YEAR)}")


if __name__ == "__main__":
    main()
