"""A factorial of 32 cells beside an A/B test of the same logs and metrics: `python -m benchmarks.factorial [UNITS]`."""

import sys
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

import twyman
from benchmarks.salt import cpu_seconds
from benchmarks.workload import DAY, DAYS, EVENTS, SEGMENTS, count_and_sum, labels, skewed, timestamps
from twyman.spec.designs.crossing import as_experiment

UNITS = 1_000_000
EVENTS_A_UNIT = 10
MOST_RATIO = 2


def report(plan: dict[str, Any], frames: dict[str, pa.Table]) -> str:
    metrics = {key: value for name in EVENTS for key, value in count_and_sum(name, f"event = '{name}'").items()}
    questions = {
        "oec": "n_click",
        "guardrails": "n_error",
        "diagnostics": sorted(metrics.keys() - {"n_click", "n_error"}),
    }
    experiment = plan | questions | {"start": "2026-03-02", "end": "2026-03-16", "segments": list(SEGMENTS)}
    spec = {"exposures": {}, "sources": {"events": {}}, "metrics": metrics, "experiments": {"test": experiment}}
    card = twyman.analyze(spec, frames=frames)
    assert card.results
    return card.to_text()


def main(units: int) -> None:
    rng, count = np.random.default_rng(0), units * EVENTS_A_UNIT
    events = {
        "user_id": rng.integers(0, units, count),
        "timestamp": timestamps(rng.integers(-DAYS * DAY, DAYS * DAY, count)),
        "event": labels(list(EVENTS), rng.choice(len(EVENTS), count, p=list(EVENTS.values()))),
        "value": rng.lognormal(0, 1, count),
    }
    exposures = {"user_id": np.arange(units), "timestamp": timestamps(rng.integers(0, DAYS * DAY, units))}
    exposures |= {name: labels(values, skewed(rng, values, units)) for name, values in SEGMENTS.items()}
    plans = {
        "A/B": {"variants": {"control": 1, "treatment": 1}, "control": "control"},
        "32 cells": as_experiment("factorial", "abcde", list(product([False, True], repeat=5))),
    }
    print(f"{units:,} units, {count:,} events, {2 * len(EVENTS)} metrics, {len(SEGMENTS)} segments, in CPU seconds")
    for title, keys in {"one look": {}, "daily looks": {"duration": f"{DAYS}d"}}.items():
        seconds = []
        for plan in plans.values():
            names = list(plan["variants"])
            variants = labels(names, rng.integers(0, len(names), units))
            frames = {"exposures": pa.table(exposures | {"variant": variants}), "events": pa.table(events)}
            seconds.append(cpu_seconds(partial(report, plan | keys, frames)))
        timings = "  ".join(f"{name} {each:6.2f}" for name, each in zip(plans, seconds, strict=True))
        print(f"  {title:<12} {timings}  ({seconds[1] / seconds[0]:.2f} times; the target is {MOST_RATIO})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else UNITS)
