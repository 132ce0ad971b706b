"""The simulated experiment's `twyman.yaml`."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from twyman.simulate.shop import START

EXPERIMENT = "new-cart"
NEIGHBOUR = "free-shipping"  # another team's experiment, which is in the log and not in the spec
NEIGHBOUR_VARIANTS = {"off": 50, "on": 50}

Lines = Mapping[str, str | None]  # the YAML after each key; None leaves the key out

_INPUTS = """\
# A simulated shop. truth.json holds each metric's true lift.
# Analyse it with: twyman analyze twyman.yaml

exposures:                    # a row each time that a user saw a variant
  path: exposures.parquet     # columns: user_id, timestamp, experiment, variant, country, device, user_agent

sources:
  events:                     # from two weeks before the start, so that history can reduce the noise
    path: events.parquet      # columns: user_id, timestamp, event, visit_id, ms, amount, sequence
    sequence: sequence        # each browser numbers its events, so a gap is an event that was lost

identities:                   # the users that are one person on two devices
  path: accounts.csv
"""

_METRICS: dict[str, Lines] = {
    "Totals for each user, from first exposure": {
        "orders": """{kind: count, where: "event = 'purchase'"}""",
        "revenue": """{kind: sum, value: amount, where: "event = 'purchase'",
                  record: {path: books.csv, time: date, value: revenue}}   # must agree with the books""",
        "carts": """{kind: count, where: "event = 'add_to_cart'"}""",
        "visits": "{kind: distinct, value: visit_id}",
    },
    "Shares of users; with a delay and a window, retention": {
        "bought": """{kind: conversion, where: "event = 'purchase'"}""",
        "came_back": "{kind: conversion, delay: 1d, window: 6d}",
        "checkout": """{kind: funnel, steps: {viewed: "event = 'page_view'", cart: "event = 'add_to_cart'",
                                        paid: "event = 'purchase'"}}""",
    },
    "Made of other metrics: all revenue over all orders, each buyer's own average, and a weighted sum": {
        "order_value": "{kind: ratio, numerator: revenue, denominator: orders}",
        "basket": "{kind: ratio, numerator: revenue, denominator: orders, average: units}",
        "margin": "{kind: composite, weights: {revenue: 0.3, orders: -4}}",
    },
    "Lower is better": {
        "load_time": """{kind: mean, value: ms, where: "event = 'page_view'", goal: decrease}""",
        "load_p95": """{kind: quantile, value: ms, q: 0.95, where: "event = 'page_view'", goal: decrease}""",
        "cookie_resets": """{kind: count, where: "event = 'cookie_reset'", goal: decrease}""",
    },
    "Checked against another metric: a part against its whole, and the browser's count against the server's": {
        "clicks": """{kind: count, where: "event IN ('promo_click', 'link_click')"}""",
        "promo_clicks": """{kind: count, where: "event = 'promo_click'", parent: clicks}""",
        "thank_yous": """{kind: count, where: "event = 'thank_you'", twin: orders}""",
    },
}

_QUESTIONS: Lines = {
    "oec": "[orders]",
    "mde": "10%",
    "plausible": "50%",
    "guardrails": "{load_time: 3%}",
    "latency": "[load_time]",
    "quality": "[cookie_resets]",
    "segments": "[country, device]",
}
_COMMENTS = {
    "duration": "the plan, which allows a look every day",
    "oec": "decides whether to ship",
    "mde": "the smallest lift worth finding",
    "plausible": "a larger move is not believed",
    "guardrails": "must not be harmed by more than this",
    "latency": "a rise means that the treatment is slower",
    "quality": "the treatment should not move it",
    "diagnostics": "explain the result",
}


@dataclass(frozen=True)
class Changes:
    """How an experiment's owner would have written the spec differently. Every new metric is a diagnostic."""

    settings: str = ""  # further top-level YAML
    metrics: Lines = field(default_factory=dict)
    questions: Lines = field(default_factory=dict)


def spec_text(variants: Mapping[str, float], days: int, changes: Changes, *, sequential: bool) -> str:
    groups = {
        title: {name: changes.metrics.get(name, text) for name, text in each.items()}
        for title, each in _METRICS.items()
    }
    usual = [name for each in groups.values() for name in each]
    if added := {name: text for name, text in changes.metrics.items() if name not in usual}:
        groups["Particular to this experiment"] = added
    lines = [_INPUTS, *([changes.settings + "\n"] if changes.settings else []), "metrics:"]
    for title, each in groups.items():
        lines += [f"  # {title}", *(f"  {name + ':':<14} {text}" for name, text in each.items() if text)]

    questions = {
        "variants": "{" + ", ".join(f"{name}: {weight}" for name, weight in variants.items()) + "}",
        "control": "control",
        "start": str(START),
        "end": str(START + timedelta(days=int(days))),
        "duration": f"{days}d" if sequential else None,
        **_QUESTIONS,
        **changes.questions,
    }
    lines += ["", "experiments:", f"  {EXPERIMENT}:"]
    lines += [_commented(key, text) for key, text in questions.items() if text]
    with_roles = {"load_time", "cookie_resets", str(questions["oec"]).strip("[]")}
    rest = [name for each in groups.values() for name, text in each.items() if text and name not in with_roles]
    lines += [
        _commented("diagnostics", ""),
        *textwrap.wrap(f"[{', '.join(rest)}]", 100, initial_indent=" " * 6, subsequent_indent=" " * 7),
    ]
    return "\n".join(lines) + "\n"


def _commented(key: str, text: str) -> str:
    line = f"    {key}: {text}"
    return f"{line:<33} # {_COMMENTS[key]}" if key in _COMMENTS else line
