"""Good input of each kind, with as many of its keys as fit together."""

ARMS = {"variants": {"control": 50, "green": 50}, "control": "control", "oec": ["bought"]}
METRICS = {
    "bought": {"kind": "conversion", "where": "event = 'purchase'", "window": "7d", "delay": "1h"},
    "orders": {"kind": "count", "where": "event = 'purchase'", "cap": 10},
    "revenue": {"kind": "sum", "value": "value", "goal": "increase"},
    "basket": {"kind": "ratio", "numerator": "revenue", "denominator": "orders"},
    "slowest": {"kind": "quantile", "value": "ms", "q": 0.95},
    "worth": {"kind": "composite", "weights": {"revenue": 1, "orders": -2}},
    "steps": {"kind": "funnel", "steps": {"cart": "event = 'add'", "paid": "event = 'purchase'"}},
}
TARGETING = {"country": ["US", "CA"], "age": {"at_least": 18}, "app": {"version_at_least": "2.10"}}
FLAGS = {"dark": {"value": "on", "default": "off", "rules": [{"targeting": TARGETING, "share": "50%", "value": "dim"}]}}
SERVED = ARMS | {
    "guardrails": {"orders": "2%"},
    "segments": ["country"],
    "duration": "14d",
    "mde": "2%",
    "targeting": TARGETING,
    "params": {"control": {"size": 1}, "green": {"size": 2}},
    "layer": "page",
    "traffic": "50%",
    "overrides": {"kim": "green"},
    "ramp": [{"share": "10%", "hold": "1h", "units": 10}, {"share": "100%"}],
    "description": "A green button",
    "hypothesis": "It sells more",
    "min_units": 100,
}
DATED = ARMS | {
    "start": "2026-03-02",
    "end": "2026-03-16T09:00:00Z",
    "phases": [{"start": "2026-03-05", "weights": {"control": 90, "green": 10}}],
    "exclude": [{"reason": "An outage", "start": "2026-03-03", "end": "2026-03-04"}],
    "trigger": {"where": "event = 'view'"},
    "prediction": "-1%",
}
_LISTS = {"control": ["a", "b", "c", "d"], "green": ["e", "f", "g", "h"]}


def _crossed(kind, levels):
    cells = {f"v{x}{y}": {"x": x, "y": y} for x in levels for y in levels}
    design = {"kind": kind, "factors": ["x", "y"]}
    return {"variants": dict.fromkeys(cells, 1), "control": "v00", "params": cells, "design": design}


DESIGNED = [
    ARMS | {"duration": "14d", "design": {"kind": "bandit", "batch": "1d", "floor": "10%", "handover": "5m"}},
    ARMS | {"design": {"kind": "clusters", "by": "city", "assigned": _LISTS}},
    ARMS | {"design": {"kind": "network", "by": "city", "assigned": _LISTS, "mixed": ["i", "j", "k", "l"]}},
    ARMS | {"design": {"kind": "pairs", "by": "city", "pairs": [[f"a{n}", f"b{n}"] for n in range(8)]}},
    ARMS | {"duration": "14d", "design": {"kind": "switchback", "block": "1h", "washout": "5m", "offset": "10m"}},
    _crossed("factorial", [0, 1]),
    _crossed("surface", [0, 1, 2]),
]
EXPERIMENTS = [SERVED, DATED, *DESIGNED]
LOGS = {
    "timezone": "Europe/Paris",
    "connections": {"shop": {"driver": "sqlite", "url": "sqlite:shop.db", "options": {"a": "b"}}},
    "exposures": {"path": "exposures.csv", "encoding": "cp1252", "decimal": ",", "lag": "1h"},
    "sources": {"events": {"connection": "shop", "table": "events", "id": "event_id"}},
    "bots": {"rate": {"events": 100, "per": "1h"}},
    "templates": {"mine": {"guardrails": {"orders": "2%"}, "duration": "7d"}},
}
OPERATOR = {  # it is only ever read, and no server is given it
    "url": "https://ab.example.org",
    "timezone": "Europe/Paris",
    "alerts": {"team": {"url": "json://chat.example.org", "kinds": "test", "environments": ["production"]}},
    "owners": {"url": "mailto://mail.example.org", "domains": ["example.org"]},
    "gates": {"legal": {"url": "https://legal.example.org/gate", "timeout": "30s", "secret": "s"}},
    "digest": {"enabled": True, "hour": 8},
    "aa": {"hour": 3, "window": "7d", "splits": 1000},
    "oidc": {"issuer": "https://id.example.org", "client_id": "a", "client_secret": "b", "domains": ["example.org"]},
    "connections": {"shop": "sqlite:shop.db"},
    "analysis": {"engine": "duckdb", "memory_limit": "2GB", "spill_folder": "/tmp"},
    "results": {"table": "results", "connection": "shop"},
}

ATTRIBUTES = {"country": "US", "age": 30, "app": "2.11.0", "city": "a"}
_NOW = 1_740_992_000
_WHO = {"id": "e1", "time": _NOW, "unit": "u1"}
EVENTS = [
    _WHO | {"type": "exposure", "experiment": "checkout", "variant": "green", "version": 1, "attributes": ATTRIBUTES},
    _WHO | {"type": "track", "event": "purchase", "value": 2.5, "stream": "s", "sequence": 1, "properties": ATTRIBUTES},
    _WHO | {"type": "link", "alias": "a1"},
    _WHO | {"type": "dropped", "count": 3},
]
_SENDER = {"messageId": "m1", "userId": "u1", "anonymousId": "a1", "timestamp": "2025-03-03T08:00:00Z"}
_VIEWED = {"experiment_id": "checkout", "variation_id": "green", "version": "1", "unit_type": "device"}
MESSAGES = [
    _SENDER | {"type": "track", "event": "purchase", "properties": {"revenue": 2.5, "items": [{"sku": 1}]}},
    _SENDER | {"type": "track", "event": "Experiment Viewed", "properties": _VIEWED},
    _SENDER | {"type": "page", "name": "Home", "timestamp": _NOW * 1000},
    _SENDER | {"type": "alias", "previousId": "p1"},
]


def spec_of(experiment, **more):
    return {"metrics": METRICS, "flags": FLAGS, "experiments": {"checkout": experiment}} | more
