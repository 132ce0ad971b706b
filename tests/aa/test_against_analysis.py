"""A split of the buckets gives what `analyze` gives when the units are really assigned that way."""

from hashlib import md5

import numpy as np
import pandas as pd
import pytest

import twyman
from analysis import shop
from analysis.support import at, spec
from twyman.analysis.aa import diagnosis, harness
from twyman.stats.calibration import two_sided_p
from twyman.stats.inference import Obstacle

SPLITS = {0: {"A": 2, "B": 1}, 3: {"A": 1, "B": 1}}


@pytest.fixture
def spied(monkeypatch):
    """Collects each metric's trial, and the splits under the key None."""
    seen, check, splits = {}, diagnosis.check, harness.Splits
    monkeypatch.setattr(diagnosis, "check", lambda trial, *rest: check(seen.setdefault(trial.name, trial), *rest))
    monkeypatch.setattr(harness, "Splits", lambda *given: seen.setdefault(None, splits(*given)))
    return seen


def assignment(ids, splits, buckets, phase, run):
    ordered = sorted(ids, key=lambda each: md5(f"twyman-aa:0:{each}".encode()).hexdigest())
    treated = splits.add(np.eye(buckets), phase)[1, run]
    return {each: "B" if treated[place % buckets] else "A" for place, each in enumerate(ordered, 1)}


def assert_same(report, trials, run):
    for row in report.results:
        trial = trials[row.metric]
        assert (row.estimate is not None) == (trial.obstacle[run] == Obstacle.NONE), row.metric
        if row.estimate and shop.METRICS.get(row.metric, {}).get("kind") == "quantile":
            assert trial.z[run] == pytest.approx(row.estimate.difference / row.estimate.se, rel=0.1, abs=0.1)
        elif row.estimate:
            assert two_sided_p(trial.z[run]) == pytest.approx(row.estimate.p_value, rel=1e-6), row.metric
            assert trial.raw_p[run] == pytest.approx(row.raw.p_value, rel=1e-6), row.metric


def test_logs_with_every_kind_of_metric_in_two_phases(spied, monkeypatch):
    monkeypatch.setattr(harness, "MOST_BUCKETS", 400)
    frames = shop.logs(1, 2000, SPLITS)
    seen = frames["exposures"] = frames["exposures"].sort_values("timestamp").drop_duplicates("user_id")
    plan = spec(
        shop.METRICS,
        sources={"events": {"id": "event_id"}, "calls": {}},
        variants=SPLITS[0],
        phases=[{"start": at(days=3), "weights": SPLITS[3]}],
        covariates=["age", "plan"],
        oec=["revenue"],
        diagnostics=[name for name in shop.METRICS if name != "revenue"],
    )
    assert twyman.aa(plan, frames=frames, runs=100).buckets == 400

    is_late = pd.to_datetime(seen.timestamp, utc=True) >= at(days=3)
    arms = assignment(seen.user_id[~is_late], spied[None], 200, 0, 7)
    arms |= assignment(seen.user_id[is_late], spied[None], 200, 1, 7)
    frames["exposures"] = seen.assign(variant=seen.user_id.map(arms))
    report = twyman.analyze(plan, frames=frames, reveal=True)
    assert sum(row.estimate is not None for row in report.results) >= len(shop.METRICS) - 2
    assert_same(report, spied, 7)


def test_clusters_are_split_whole(spied):
    rows = shop.rows(2, 3000, groups=300, weights={"A": 1, "B": 1})
    options = {"cluster": "group", "metrics": "spend,paid,clicks/views", "covariates": "age", "empty": "skip"}
    options |= {"variant": "variant", "control": "A"}
    found = twyman.aa(rows, runs=100, **options)
    arms = assignment(set(rows.group), spied[None], found.buckets, 0, 3)
    assert_same(twyman.analyze(rows.assign(variant=rows.group.map(arms)), reveal=True, **options), spied, 3)
