"""A small shop whose logs a test can bend: one row a visit, each of which is an exposure too."""

import numpy as np
import pandas as pd

import twyman
from analysis.support import START, spec

METRICS = {
    "orders": {"kind": "count", "where": "event = 'order'"},
    "views": {"kind": "count", "where": "event = 'view'"},
}


def visits(seed=0, units=6000):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "user_id": [f"u{n}" for n in range(units)],
            "variant": rng.choice(["A", "B"], units),
            "browser": rng.choice(["chrome", "safari", "edge"], units, p=[0.5, 0.3, 0.2]),
        }
    )
    rows = people.loc[people.index.repeat(1 + rng.poisson(1.0, units))].reset_index(drop=True)
    rows["day"] = rng.uniform(0, 13.9, len(rows)).round(4)
    return rows.assign(timestamp=START + pd.to_timedelta(rows["day"], "D").dt.round("s"), luck=rng.random(len(rows)))


def happenings(rows, event, minutes=1):
    return rows[["user_id"]].assign(timestamp=rows["timestamp"] + pd.Timedelta(minutes=minutes), event=event)


def shopping(rows, lift=0.0):
    orders = rows[rows["luck"] < np.where(rows["variant"] == "B", 0.2 * (1 + lift), 0.2)]
    return pd.concat([happenings(orders, "order", 3), happenings(rows, "view")])


def analyze(seen, happened, *, top=None, metrics=METRICS, as_of=None, reveal=False, **plan):
    document = spec(metrics, **{"oec": ["orders"]} | plan) | (top or {})
    return twyman.analyze(document, frames={"exposures": seen, "events": happened}, as_of=as_of, reveal=reveal)


def result(report, metric="orders"):
    return next(row for row in report.results if row.metric == metric and row.segment is None)
