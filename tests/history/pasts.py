"""Past experiments with chosen results, as real reports or as summaries."""

import json

import numpy as np
import pandas as pd

import twyman

UNITS = 20_000
SE = 0.01  # of a lift, on a mean of 1 with a variance of 1


def summary(name, units=UNITS, **lifts):
    rows = [
        (name, metric, arm, units, mean, 1.0)
        for metric, lift in lifts.items()
        for arm, mean in (("A", 1.0), ("B", 1 + lift))
    ]
    return pd.DataFrame(rows, columns=["experiment", "metric", "variant", "units", "mean", "variance"])


def summaries(**lifts):
    """An experiment for each place in the arrays of lifts."""
    rows = pd.DataFrame(lifts).to_dict("records")
    return pd.concat([summary(f"e{number}", **row) for number, row in enumerate(rows)])


def save(folder, name, lift, *, file=None, units=UNITS, verdict=None, **lineage):
    report = twyman.analyze(summary(name, units, y=lift), summary=True, oec="y").to_dict()
    report["lineage"] |= lineage
    if verdict:
        report["verdicts"]["B"]["verdict"] = verdict
    path = folder / f"{file or name}.json"
    path.write_text(json.dumps(report))
    return path


def noise(seed, count):
    return np.random.default_rng(seed).normal(0, SE, count)
