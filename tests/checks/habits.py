"""A shop whose visitors come back, with effects that may depend on time."""

import numpy as np
import pandas as pd

import twyman
from analysis.support import START, spec

METRICS = {
    "views": {"kind": "count", "where": "event = 'view'"},
    "orders": {"kind": "count", "where": "event = 'order'"},
    "revenue": {"kind": "sum", "value": "amount", "where": "event = 'order'"},
    "bought": {"kind": "conversion", "where": "event = 'order'"},
    "orders_a_view": {"kind": "ratio", "numerator": "orders", "denominator": "views"},
    "basket": {"kind": "mean", "value": "amount", "where": "event = 'order'"},
}


def stamps(days, start=START):
    return pd.Timestamp(start) + pd.to_timedelta(np.round(np.asarray(days, float) * 86_400), unit="s")


def shop(seed, chance=lambda v: 0.2, *, units=6000, days=14, entry=7.0, share=0.5, price=lambda v: 1, start=START):
    """Each visit is a view, and an order with this chance. Both functions get the visits as a frame."""
    rng = np.random.default_rng(seed)
    entered, treated = rng.uniform(0, entry, units), rng.random(units) < share
    returns = rng.poisson(rng.gamma(1.5, 0.4, units) * (days - entered))
    user = np.concatenate([np.arange(units), np.repeat(np.arange(units), returns)])
    age = np.where(np.arange(len(user)) < units, 0, rng.uniform(0, days - entered[user]))
    visits = pd.DataFrame({"age": age, "entered": entered[user], "day": entered[user] + age, "treated": treated[user]})
    views = pd.DataFrame({"user_id": user, "timestamp": stamps(visits.day, start), "event": "view"})
    amount = (rng.lognormal(3, 1.2, len(user)) * price(visits)).round(2)
    orders = views.assign(event="order", amount=amount, timestamp=views.timestamp + pd.Timedelta(seconds=5))
    events = pd.concat([views, orders[np.asarray(rng.random(len(user)) < chance(visits))]], ignore_index=True)
    variant = np.where(treated, "B", "A")
    exposures = pd.DataFrame({"user_id": np.arange(units), "variant": variant, "timestamp": stamps(entered, start)})
    return {"exposures": exposures, "events": events.sort_values("timestamp", ignore_index=True)}


def lifted(lift):
    return lambda visits: 0.2 * (1 + visits.treated * lift(visits))


def in_treatment(frames):
    return frames["events"].user_id.map(frames["exposures"].set_index("user_id").variant).eq("B").to_numpy()


def analyze(frames, metrics=METRICS, *, top=None, as_of=None, **plan):
    declared = spec(metrics, **{"oec": ["orders"]} | plan) | (top or {})
    return twyman.analyze(declared, frames=frames, as_of=as_of)


def found(report, check):
    return [each for each in report.findings if each.check == check]


def status(report, check):
    [only] = found(report, check)
    return only.status
