"""A small shop in which the checks on effects find their faults. The control is A and the treatment B."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.support import START, analyze_logs

DAY = 86_400
METRICS = {
    "orders": {"kind": "count", "where": "event = 'order'"},
    "revenue": {"kind": "sum", "value": "amount", "where": "event = 'order'"},
    "bought": {"kind": "conversion", "where": "event = 'order'"},
    "order_value": {"kind": "ratio", "numerator": "revenue", "denominator": "orders"},
    "basket": {"kind": "ratio", "numerator": "revenue", "denominator": "orders", "average": "units"},
    "order_size": {"kind": "mean", "value": "amount", "where": "event = 'order'"},
    "views": {"kind": "count", "where": "event = 'view'"},
    "load_time": {"kind": "mean", "value": "amount", "where": "event = 'view'", "goal": "decrease"},
    "load_p75": {"kind": "quantile", "q": 0.75, "value": "amount", "where": "event = 'view'", "goal": "decrease"},
    "errors": {"kind": "count", "where": "event = 'error'", "goal": "decrease"},
    "clicks": {"kind": "count", "where": "event in ('banner', 'link')"},
    "banner": {"kind": "count", "where": "event = 'banner'", "parent": "clicks"},
    "ctr": {"kind": "ratio", "numerator": "clicks", "denominator": "views"},
}
RATES = {"order": 0.4, "view": 3, "error": 0.1, "banner": 0.5, "link": 1.5}  # for each unit in a week


@dataclass(frozen=True)
class Store:
    seen: pd.DataFrame
    events: pd.DataFrame

    def treated(self, event):
        """Which events are of this kind, in B, after the start."""
        events = self.events
        return (events.variant == "B") & (events.event == event) & (events.timestamp >= START)

    def having(self, *events):
        return replace(self, events=pd.concat(events, ignore_index=True))

    def scaled(self, chosen, factor):
        return self.having(self.events.assign(amount=self.events.amount.where(~chosen, self.events.amount * factor)))

    def analyze(self, metrics=None, **plan):
        return analyze_logs(self.seen, self.events.drop(columns="variant"), METRICS | (metrics or {}), **plan)


def store(seed=0, units=8000, share=0.5, before=None, **factors):
    """`order=1.1` gives B a tenth more orders. `before` does the same to the week before the start."""
    rng = np.random.default_rng(seed)
    variant = np.where(rng.random(units) < share, "B", "A")
    keenness, slowness = rng.gamma(2, 0.5, units), rng.lognormal(0, 0.2, units)
    entry = rng.uniform(0, 7 * DAY, units)
    parts = []
    for event, usual in RATES.items():
        for opens, changes in ((np.full(units, -7 * DAY), before or {}), (entry, factors)):
            counts = rng.poisson(usual * keenness * np.where(variant == "B", changes.get(event, 1), 1))
            who = np.repeat(np.arange(units), counts)
            amount = rng.lognormal(3, 0.6, len(who)) * (slowness[who] * 20 if event == "view" else 1)
            when = _moments(opens[who] + rng.uniform(0, 7 * DAY, len(who)))
            columns = {"user_id": who, "variant": variant[who], "timestamp": when, "event": event, "amount": amount}
            parts.append(pd.DataFrame(columns))
    seen = pd.DataFrame({"user_id": np.arange(units), "variant": variant, "timestamp": _moments(entry)})
    return Store(seen, pd.concat(parts, ignore_index=True))


def _moments(seconds):
    return pd.Timestamp(START) + pd.to_timedelta(seconds.astype(int), unit="s")


def spending(seed, units=20_000, buyers=0.1, sigma=1.0, more_buyers=1.0):
    """One row a unit, the arms alternating."""
    rng = np.random.default_rng(seed)
    treated = np.arange(units) % 2 == 1
    buys = rng.random(units) < buyers * np.where(treated, more_buyers, 1)
    return pd.DataFrame({"variant": np.where(treated, "B", "A"), "spend": buys * rng.lognormal(3, sigma, units)})


def raised(report, check):
    return [each for each in report.findings if each.check == check and each.is_raised]


def verdict(report):
    return report.verdicts["B"].verdict
