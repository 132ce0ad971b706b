"""Messy logs of several experiments, and a comparison of whole reports."""

import numpy as np
import pandas as pd

import twyman
from portability.support import assert_alike

START = pd.Timestamp("2026-03-02", tz="UTC")
PLANS = {
    "early": {"start": "2026-03-02", "end": "2026-03-12", "oec": ["orders"], "segments": ["country"]},
    "late": {"start": "2026-03-05", "end": "2026-03-16", "oec": ["revenue"], "diagnostics": ["quick", "slow"]},
    "brief": {
        "start": "2026-03-04",
        "end": "2026-03-09",
        "oec": ["views"],
        "diagnostics": ["load"],
        "pre_period": "2d",
    },
}
METRICS = {
    "orders": {"kind": "count", "where": "event = 'purchase'"},
    "views": {"kind": "count", "where": "event in ('view', 'search')"},
    "revenue": {"kind": "sum", "value": "amount", "where": "event = 'purchase'"},
    "quick": {"kind": "conversion", "where": "event = 'search'", "window": "2d"},
    "slow": {"kind": "count", "where": "ms > 300"},
    "load": {"kind": "mean", "value": "ms / 1000"},
}


def logs(seed=0, users=900):
    rng = np.random.default_rng(seed)

    def days(low, high, size):
        return START + pd.to_timedelta(rng.integers(low * 86400, high * 86400, size), "s")

    ids = np.array([f"u{n}" for n in range(users)], object)
    parts = []
    for key in [*PLANS, "unplanned"]:
        who = rng.choice(users * 9 // 10, users)
        arms = rng.choice(["control", "treatment"], users)
        own = {"user_id": ids[who], "timestamp": days(-1, 13, users), "variant": arms[who]}
        parts.append(pd.DataFrame(own | {"experiment": rng.choice([key, key.upper()], users, p=[0.95, 0.05])}))
    exposures = pd.concat(parts, ignore_index=True)
    exposures["country"] = rng.choice(["US", "GB"], len(exposures))
    size = users * 20
    events = pd.DataFrame({
        "user_id": rng.choice(ids, size), "timestamp": days(-30, 20, size), "event_id": rng.integers(0, size * 9, size),
        "event": rng.choice(["view", "search", "purchase"], size), "amount": rng.gamma(2, 10, size),
        "ms": rng.gamma(3, 100, size),
    })  # fmt: skip
    for rows in (exposures, events):
        rows.loc[rng.choice(len(rows), 20), "user_id"] = rng.choice([None, "null"], 20)
        rows.loc[rng.choice(len(rows), 20), "timestamp"] = pd.NaT
    for column in ("amount", "ms"):
        events.loc[rng.choice(size, 40), column] = np.inf
    return {"exposures": exposures, "events": events}


def document(source=None, **changes):
    arms = {"variants": {"control": 50, "treatment": 50}, "control": "control"}
    return {
        "exposures": {"path": "exposures.parquet"},
        "sources": {"events": {"path": "events.parquet"} | (source or {})},
        "metrics": dict(METRICS),
        "experiments": {key: arms | plan | changes.get(key, {}) for key, plan in PLANS.items()},
    }


def assert_as_alone(reports, spec, **options):
    assert reports
    for key, report in reports.items():
        assert_alike(report, twyman.analyze(spec, experiment=key, **options))


def reads_of_events(*reports):
    """How often the events' own filters were worked out, which is once for each scan."""
    return sum("'purchase'" in statement.lower() for report in reports for statement in report.sql)
