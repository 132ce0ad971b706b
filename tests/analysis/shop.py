"""Seeded random logs and tables, untidy in the ways that real ones are, with metrics of every kind over them."""

import numpy as np
import pandas as pd

from analysis.support import START

BUY = "event = 'buy'"

# Each expression that the metrics use, as pandas would write it.
EXPRESSIONS = {
    BUY: lambda rows: rows.event == "buy",
    "event = 'view'": lambda rows: rows.event == "view",
    "event IN ('buy', 'cart')": lambda rows: rows.event.isin(["buy", "cart"]),
    "event <> 'view'": lambda rows: rows.event.notna() & (rows.event != "view"),
    "event = 'buy' AND page = 2": lambda rows: (rows.event == "buy") & (rows.page == 2),
    "page IN (1, 3) AND amount > 12.5": lambda rows: rows.page.isin([1, 3]) & (rows.amount > 12.5),
    "event LIKE 'c%' OR amount IS NULL": lambda rows: (rows.event == "cart") | rows.amount.isna(),
    "amount": lambda rows: rows.amount,
    "amount - 2 * page": lambda rows: rows.amount - 2 * rows.page,
    "page": lambda rows: rows.page,
    "minutes": lambda rows: rows.minutes,
}


def _of(kind, source="events", **keys):
    return {"kind": kind, "source": source, **keys}


def _ratio(numerator, denominator, **keys):
    return {"kind": "ratio", "numerator": numerator, "denominator": denominator, **keys}


METRICS = {
    "orders": _of("count", where=BUY),
    "views": _of("count", where="event = 'view'"),
    "revenue": _of("sum", where=BUY, value="amount"),
    "uncapped": _of("sum", where=BUY, value="amount", cap="none"),
    "capped_at_50": _of("sum", where=BUY, value="amount", cap=50),
    "margin": _of("sum", where=BUY, value="amount - 2 * page"),
    "bought": _of("conversion", where=BUY),
    "pages": _of("distinct", value="page"),
    "typical_order": _of("mean", where=BUY, value="amount"),
    "intent": _of("count", where="event IN ('buy', 'cart')"),
    "not_views": _of("count", where="event <> 'view'"),
    "second_page": _of("count", where="event = 'buy' AND page = 2"),
    "large": _of("count", where="page IN (1, 3) AND amount > 12.5"),
    "either": _of("count", where="event LIKE 'c%' OR amount IS NULL"),
    "early_revenue": _of("sum", where=BUY, value="amount", window="5d"),
    "came_back": _of("conversion", delay="2d", window="4d"),
    "late_views": _of("count", where="event = 'view'", delay="5d"),
    "call_minutes": _of("sum", "calls", value="minutes"),
    "order_value": _ratio("revenue", "orders"),
    "plain_order_value": _ratio("revenue", "orders", cap="none"),
    "per_buyer": _ratio("revenue", "bought"),
    "orders_a_view": _ratio("orders", "views"),
    "minutes_an_order": _ratio("call_minutes", "orders"),
    "early_a_view": _ratio("early_revenue", "views"),
    "basket": _ratio("revenue", "orders", average="units"),
    "own_minutes_a_view": _ratio("call_minutes", "views", average="units"),
    "worth": {"kind": "composite", "weights": {"revenue": 1, "orders": -2, "call_minutes": -0.5}},
    "worth_a_view": _ratio("worth", "views"),
    "median_order": _of("quantile", where=BUY, value="amount", q=0.5),
    "large_order": _of("quantile", where=BUY, value="amount", q=0.9),
    "early_amount": _of("quantile", value="amount", q=0.75, window="5d"),
}


def with_parts(*names):
    """These metrics, and those that they are made of."""
    chosen = {}
    for name in names:
        metric = METRICS[name]
        parts = [*metric.get("weights", ()), *(metric[key] for key in ("numerator", "denominator") if key in metric)]
        chosen |= {name: metric} | with_parts(*parts)
    return chosen


def logs(seed, size, splits):
    """`splits` maps the day on which a phase starts to its weights. The source `calls` has no history."""
    random = np.random.default_rng(seed)
    entry = random.uniform(0, 12, size)
    variant = np.empty(size, object)
    for day, weights in splits.items():
        shares = np.array(list(weights.values())) / sum(weights.values())
        variant[entry >= day] = random.choice(list(weights), (entry >= day).sum(), p=shares)
    ids, appetite = np.array([f"u{n}" for n in range(size)]), random.gamma(1.5, 1, size)
    first = _described(random, appetite).assign(user_id=ids, variant=variant, timestamp=_times(entry))

    again = first.sample(frac=0.3, random_state=seed).assign(device="watch", age=99.0)
    again["timestamp"] += pd.Timedelta(hours=7)
    again.iloc[:5, again.columns.get_loc("variant")] = "A"
    seen = pd.concat([first, again]).sample(frac=1, random_state=seed).reset_index(drop=True)

    who = np.repeat(np.arange(size), random.poisson(12 * appetite))
    amount = random.lognormal(2.3, 0.8, len(who))
    amount[random.random(len(who)) < 0.03] = np.nan
    happened = pd.DataFrame(
        {
            "event_id": np.arange(len(who)),
            "user_id": np.where(random.random(len(who)) < 0.02, "stranger", ids[who]),
            "timestamp": _times(random.uniform(-16, 15, len(who))),
            "event": random.choice(["view", "cart", "buy", None], len(who), p=[0.45, 0.15, 0.37, 0.03]),
            "page": random.integers(1, 6, len(who)),
            "amount": amount,
        }
    )
    happened.loc[(variant[who] == "B") & (happened["timestamp"] >= _times(entry[who])), "amount"] *= 1.1
    happened.loc[::211, "amount"] = np.inf
    happened = pd.concat([happened, happened[::40]], ignore_index=True)

    who = np.repeat(np.arange(size), random.poisson(appetite))
    calls = {"user_id": ids[who], "timestamp": _times(random.uniform(0, 14, len(who)))}
    calls["minutes"] = random.exponential(4, len(who))
    return {"exposures": seen, "events": happened, "calls": pd.DataFrame(calls)}


def rows(seed, size, *, groups, weights):
    """A table whose variant is that of its `group`, which can serve as the unit or as the cluster."""
    random = np.random.default_rng(seed)
    group = random.integers(0, groups, size) if groups < size else np.arange(size)
    variant = random.choice(list(weights), groups, p=np.array(list(weights.values())) / sum(weights.values()))
    appetite = random.gamma(2, 1, groups)[group]
    views = random.poisson(3 * appetite)
    return _described(random, appetite).assign(
        group=[f"g{n}" for n in group],
        variant=variant[group],
        views=views,
        clicks=random.binomial(views, 0.3),
        spend=random.lognormal(1, 0.7, size) * appetite * (random.random(size) < 0.6),
        balance=random.normal(-1, 3, size),
        paid=random.random(size) < 0.3,
        rating=np.where(random.random(size) < 0.3, np.nan, random.normal(5, 1, size)),
    )


def _described(random, appetite):
    size = len(appetite)
    return pd.DataFrame(
        {
            "device": random.choice(["phone", "desktop", None], size, p=[0.5, 0.35, 0.15]),
            "plan": random.choice(["free", "plus", "pro"], size),
            "town": [f"town {n:02}" for n in random.integers(0, 45, size)],
            "channel": [f"channel {n:02}" for n in random.integers(0, 12, size)],
            "age": np.where(random.random(size) < 0.1, np.nan, 30 + 5 * appetite + random.normal(0, 4, size)),
        }
    )


def _times(days):
    return pd.Timestamp(START) + pd.to_timedelta((days * 86_400).astype(int), unit="s")
