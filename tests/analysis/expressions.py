"""Expressions that a user may write, each with its answer on four events. An event's `bit` tells it apart."""

import pyarrow as pa

import twyman
from analysis.support import START, at, spec

EVENTS = {
    "user_id": ["ann"] * 4,
    "timestamp": [at(1), at(13), at(1, days=1), at(13, days=5)],
    "bit": [1, 2, 4, 8],
    "event": ["buy", " Buy", "view", None],
    "url": ["/shop/hats", "/shop/", "/Help/50%", "/"],
    "amount": [2.5, -4.0, None, 10.0],
    "items": [1, 2, 0, 3],
    "is_new": [True, False, None, True],
}

# Each condition, with the sum of the bits of the events that meet it.
CONDITIONS = {
    "event = 'BUY'": 3,
    "'view' = event": 4,
    "EVENT IN ('view', 'BUY', 'none')": 7,
    "event <> 'BUY'": 4,
    "event NOT IN ('view')": 3,
    "event = ''": 8,
    "event IS NULL": 8,
    "event IS DISTINCT FROM 'view'": 11,
    "event = 'BUY' AND event = 'view'": 0,
    "event = 'view' OR amount < 0": 6,
    "NOT (event = 'view' OR amount < 0)": 1,
    "(event = 'view' OR items = 1) AND bit > 1": 4,
    "items IN (0, 3)": 12,
    "items = 2.0": 2,
    "amount = -4": 2,
    "amount = 10 AND items = 3": 8,
    "amount BETWEEN 2.5 AND 10": 9,
    "amount > items": 9,
    "coalesce(amount, 0) >= 0": 13,
    "items % 2 = 1": 9,
    "is_new AND true": 9,
    "(is_new)": 9,
    "NOT is_new": 2,
    "is_new = false": 2,
    "is_new IS NOT TRUE": 6,
    "url LIKE '/shop/_%'": 1,
    "url NOT LIKE '/shop%'": 12,
    "url ILIKE '/help%'": 4,
    "url LIKE '%!%' ESCAPE '!'": 4,
    "starts_with(url, '/shop')": 3,
    "contains(url, 'hat')": 1,
    "regexp_matches(url, '[0-9]+')": 4,
    "split_part(url, '/', 2) = 'shop'": 3,
    "length(url) = 1": 8,
    "lower(url) || '!' = '/help/50%!'": 4,
    "extract(hour FROM timestamp) >= 12": 10,
    "timestamp >= '2026-03-03'": 12,
    "CAST(timestamp AS DATE) = DATE '2026-03-02'": 3,
    "CASE WHEN items > 1 THEN amount > 0 ELSE false END": 8,
}

# Each value, with its sum.
VALUES = {
    "amount * items": 24.5,
    "items / 2": 3,
    "amount / items": 2.5 - 2 + 10 / 3,
    "bit / items": 2 + 8 / 3,
    "-amount": -8.5,
    "abs(amount)": 16.5,
    "least(items, 2)": 5,
    "greatest(amount, 0)": 12.5,
    "floor(amount)": 8,
    "power(items, 2)": 14,
    "coalesce(amount, 100)": 108.5,
    "amount > 0": 2,
    "is_new": 2,
    "CASE WHEN event = 'BUY' THEN amount ELSE 1 END": 0.5,
    "1": 4,
}

METRICS = {f"where {text}": {"kind": "sum", "value": "bit", "where": text} for text in CONDITIONS}
METRICS |= {f"value {text}": {"kind": "sum", "value": text} for text in VALUES}
ANSWERS = dict(zip(METRICS, [*CONDITIONS.values(), *VALUES.values()], strict=True))


def frames():
    seen = {"user_id": ["ann", "bob"], "variant": ["A", "B"], "timestamp": [START, START]}
    return {"exposures": pa.table(seen), "events": pa.table(EVENTS)}


def answers(metrics):
    report = twyman.analyze(spec(metrics), frames=frames(), reveal=True)
    return {row.metric: row.raw.control for row in report.results}
