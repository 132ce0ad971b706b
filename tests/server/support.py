"""A small spec, and a clock to turn by hand."""

import json
from copy import deepcopy
from datetime import UTC, datetime, timedelta

from twyman.service import apply
from twyman.service.platform import Actor
from twyman_sdk.rules import Rules

KIM = Actor("kim", "production")
SPEC = {
    "metrics": {
        "bought": {"kind": "conversion", "where": "event = 'purchase'"},
        "orders": {"kind": "count", "where": "event = 'purchase'"},
        "revenue": {"kind": "sum", "value": "value", "where": "event = 'purchase'"},
        "order_value": {"kind": "ratio", "numerator": "revenue", "denominator": "orders"},
        "views": {"kind": "count", "where": "event = 'view'"},
    },
    "flags": {"dark": {}},
    "experiments": {
        "checkout": {
            "variants": {"control": 50, "green": 50},
            "control": "control",
            "oec": ["bought"],
            "guardrails": {"order_value": "20%"},
        }
    },
}
UNITS = [f"u{number}" for number in range(1000)]


class Clock:
    def __init__(self):
        self.now = datetime(2025, 3, 3, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)


def spec(**keys):
    """SPEC as text, with more keys on its experiment. A key with `__` is a path from the top: metrics__bought__cap."""
    document = deepcopy(SPEC)
    for key, value in keys.items():
        *parents, last = key.split("__") if "__" in key else ("experiments", "checkout", key)
        node = document
        for parent in filter(None, parents):
            node = node.setdefault(parent, {})
        node[last] = value
    return json.dumps(document, indent=1)


def applied(platform, actor=KIM, **keys):
    return apply.apply(platform, actor, spec(**keys))


def assignments(platform, key="checkout", attributes=None, environment="production"):
    """Each enrolled unit's variant."""
    rules = Rules(platform.workspace(environment).configuration(public=False))
    return {unit: each.variant for unit in UNITS if (each := rules.evaluate(key, unit, attributes)).enrolled}
