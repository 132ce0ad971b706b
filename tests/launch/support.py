"""Weeks of a small shop's events, and specs over them."""

import json
from copy import deepcopy
from datetime import timedelta

import numpy as np
import pyarrow as pa

from twyman.service import apply
from twyman.service.platform import Actor

KIM, LEE = Actor("kim", "production"), Actor("lee", "production")
METRICS = {
    "views": {"kind": "count", "where": "event = 'view'"},
    "bought": {"kind": "conversion", "where": "event = 'purchase'", "window": "3d"},
    "orders": {"kind": "count", "where": "event = 'purchase'"},
    "revenue": {"kind": "sum", "value": "value", "where": "event = 'purchase'"},
    "order_value": {"kind": "ratio", "numerator": "revenue", "denominator": "orders"},
    "basket": {"kind": "mean", "value": "value", "where": "event = 'purchase'"},
    "median": {"kind": "quantile", "value": "value", "q": 0.5, "where": "event = 'purchase'"},
    "errors": {"kind": "count", "where": "event = 'error'", "goal": "decrease"},
    "misspelt": {"kind": "count", "where": "event = 'purchse'"},
}
PLAN = {"variants": {"control": 50, "green": 50}, "control": "control", "oec": ["views"]}


def document(top=None, **keys):
    plan = {key: value for key, value in (PLAN | keys).items() if value is not None}
    found = {"metrics": deepcopy(METRICS), "experiments": {"checkout": plan}}
    return found | {key: found.get(key, {}) | value for key, value in (top or {}).items()}


def applied(platform, top=None, **keys):
    return apply.apply(platform, KIM, json.dumps(document(top, **keys), indent=1))


def shop(end, days, users=2000, seed=0):
    """Each user has a lasting appetite, so one week predicts the next."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(users), rng.poisson(rng.gamma(2, days / 4, users)))
    buys = rng.random(len(who)) < 0.2
    return pa.table(
        {
            "user_id": [f"é{each}" for each in who],
            "timestamp": [end - timedelta(days=each) for each in rng.uniform(1e-6, days, len(who))],
            "event": np.where(buys, "purchase", "view"),
            "value": np.where(buys, rng.lognormal(3, 1, len(who)), 0),
            "country": np.where(who % 4, "US", "FR"),
        }
    )
