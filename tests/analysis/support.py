"""Builders of small logs and tables, and short ways to read a report."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.special import ndtri

import twyman

START = datetime(2026, 3, 2, tzinfo=UTC)
END = START + timedelta(days=14)
SPEND = {"spend": {"kind": "sum", "value": "amount"}}


def at(hours=0.0, *, days=0.0):
    """A moment, counted from the experiment's start."""
    return START + timedelta(days=days, hours=hours)


def exposures(*rows, extra=()):
    """Each row is (user, variant, time), and then the `extra` columns."""
    return pd.DataFrame(rows, columns=["user_id", "variant", "timestamp", *extra])


def events(*rows, extra=()):
    """Each row is (user, time, amount), and then the `extra` columns."""
    return pd.DataFrame(rows, columns=["user_id", "timestamp", "amount", *extra])


def crowd(size, *, when=START):
    """Exposure rows for a0, a1, ... in the variant A and as many, b0, b1, ..., in B."""
    return [(f"{arm.lower()}{n}", arm, when) for arm in "AB" for n in range(size)]


def spec(metrics, *, sources=("events",), **plan):
    """One experiment, of A against B for two weeks unless `plan` says otherwise. Its logs are still to be given."""
    plan = {"variants": {"A": 1, "B": 1}, "control": "A", "start": START, "end": END} | plan
    sources = sources if isinstance(sources, dict) else {name: {} for name in sources}
    return {"exposures": {}, "sources": sources, "metrics": metrics, "experiments": {"trial": plan}}


def analyze_logs(seen, happened, metrics=SPEND, *, reveal=False, as_of=None, **plan):
    frames = {"exposures": seen, "events": happened}
    return twyman.analyze(spec(metrics, **plan), frames=frames, reveal=reveal, as_of=as_of)


def bell(size, mean, sd=1.0):
    """Normal values with exactly this mean and standard deviation, so that a test can aim at a p-value."""
    scores = ndtri((np.arange(size) + 0.5) / size)
    return mean + sd * scores / scores.std(ddof=1)


def table(**arms):
    """`table(A={"x": values}, B={"x": values})` as one row a unit."""
    return pd.concat([pd.DataFrame(columns).assign(variant=arm) for arm, columns in arms.items()], ignore_index=True)


def finding(report, check):
    [found] = [each for each in report.findings if each.check == check]
    return found
