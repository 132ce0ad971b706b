"""Small logs of units in cities, as frames."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2025-03-03")
METRICS = {
    "orders": {"kind": "count", "where": "event = 'order'", "cap": "none"},
    "spend": {"kind": "sum", "value": "amount", "where": "event = 'order'", "cap": "none"},
    "bought": {"kind": "conversion", "where": "event = 'order'"},
    "typical": {"kind": "mean", "value": "amount", "where": "event = 'order'", "cap": "none"},
    "order_value": {"kind": "ratio", "numerator": "spend", "denominator": "orders"},
    "median": {"kind": "quantile", "value": "amount", "where": "event = 'order'", "q": 0.5},
}


def logs(seed=0, cities=12, units=3000, lift=0.0, history=False):
    """Even cities are the control."""
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(0, 0.6, cities)
    city = rng.choice(cities, units, p=sizes / sizes.sum())
    exposures = pd.DataFrame(
        {
            "user_id": [f"u{n}" for n in range(units)],
            "timestamp": START + pd.to_timedelta(rng.random(units) * 6, "D"),
            "variant": np.array(["control", "treatment"])[city % 2],
            "city": [f"c{n}" for n in city],
            "device": np.where(rng.random(units) < rng.uniform(0.1, 0.9, cities)[city], "phone", "desk"),
        }
    )
    rate, wealth = rng.lognormal(0, 0.25, cities)[city], rng.normal(3, 0.15, cities)[city]
    parts = []
    for factor, shift in [(1 + lift * (city % 2), 0), *[(1, -14)] * history]:
        unit = np.repeat(np.arange(units), rng.poisson(rate * factor))
        own = exposures.iloc[unit]
        time = own.timestamp + pd.to_timedelta(rng.random(len(unit)) * 8 + shift, "D")
        parts.append(own[["user_id", "city"]].assign(timestamp=time, event="order", amount=rng.lognormal(wealth[unit])))
    return {"exposures": exposures, "events": pd.concat(parts, ignore_index=True)}


def spec(design=None, **keys):
    plan = {
        "variants": {"control": 50, "treatment": 50},
        "control": "control",
        "design": {"kind": "clusters", "by": "city"} | (design or {}),
        "start": "2025-03-03",
        "end": "2025-03-17",
        "oec": ["orders"],
        "diagnostics": list(METRICS)[1:],
    }
    return {"sources": {"events": {}}, "metrics": METRICS, "experiments": {"test": plan | keys}}


def listed(cities=12):
    return {"assigned": {arm: [f"c{n}" for n in range(k, cities, 2)] for k, arm in enumerate(["control", "treatment"])}}


def finding(report, check):
    return next(each for each in report.findings if each.check == check)
