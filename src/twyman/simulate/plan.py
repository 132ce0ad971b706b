"""The simulated experiment's `twyman.yaml`, and the true lift of each metric in it."""

from datetime import timedelta
from string import Template

from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import START, Traffic, buyer_lift

EXPERIMENT = "new-cart"

_SPEC = Template("""\
# A simulated shop. truth.json holds each metric's true lift.
# Analyse it with: twyman analyze twyman.yaml

exposures:                    # a row each time that a user saw a variant
  path: exposures.parquet     # columns: user_id, timestamp, variant, country, device

sources:
  events:                     # from two weeks before the start, so that history can reduce the noise
    path: events.parquet      # columns: user_id, timestamp, event, visit_id, ms, amount

metrics:
  # Totals for each user, from first exposure
  orders:      {kind: count, where: "event = 'purchase'"}
  revenue:     {kind: sum, value: amount, where: "event = 'purchase'"}
  carts:       {kind: count, where: "event = 'add_to_cart'"}
  visits:      {kind: distinct, value: visit_id}
  # Shares of users; with a delay and a window, retention
  bought:      {kind: conversion, where: "event = 'purchase'"}
  came_back:   {kind: conversion, delay: 1d, window: 6d}
  # Made of other metrics: all revenue over all orders, each buyer's own average, and a weighted sum
  order_value: {kind: ratio, numerator: revenue, denominator: orders}
  basket:      {kind: ratio, numerator: revenue, denominator: orders, average: units}
  margin:      {kind: composite, weights: {revenue: 0.3, orders: -4}}
  # Lower is better
  load_time:   {kind: mean, value: ms, where: "event = 'page_view'", goal: decrease}
  load_p95:    {kind: quantile, value: ms, q: 0.95, where: "event = 'page_view'", goal: decrease}

experiments:
  $experiment:
    variants: {$variants}
    control: control
    start: $start
    end: $end
    oec: [orders]                 # decides whether to ship
    guardrails: {load_time: 3%}   # must not be harmed by more than this
    diagnostics: [revenue, carts, visits, bought, came_back, order_value, basket, margin, load_p95]
    segments: [country, device]
""")


def spec_text(scenario: Scenario) -> str:
    return _SPEC.substitute(
        experiment=EXPERIMENT,
        variants=", ".join(f"{name}: {weight}" for name, weight in scenario.variants.items()),
        start=START,
        end=START + timedelta(days=int(scenario.days)),
    )


def true_lifts(scenario: Scenario, traffic: Traffic) -> dict[str, float]:
    """Of each treatment over the control, before any cap or fault."""
    return {
        **dict.fromkeys(["orders", "revenue", "carts", "margin"], float(scenario.lift)),
        "bought": buyer_lift(traffic, scenario.lift),
        **dict.fromkeys(["visits", "came_back", "order_value", "basket", "load_time", "load_p95"], 0.0),
    }
