timezone: Europe/Paris       # the zone of timestamps that carry no offset

exposures:
  path: exposures.csv
  unit: user_id

sources:
  events:
    path: events/*.parquet
    id: event_id

metrics:
  orders:      {kind: count, source: events, where: "event = 'purchase'"}
  revenue:
    kind: sum
    value: amount
    where: event = 'purchase'
    window: 7d
    cap: 500
  bought:      {kind: conversion, where: "event = 'purchase'"}
  came_back:   {kind: conversion, delay: 7d, window: 7d}
  order_value: {kind: ratio, numerator: revenue, denominator: orders}
  basket:      {kind: ratio, numerator: revenue, denominator: orders, average: units}
  visits:      {kind: distinct, value: visit_id}
  load_time:   {kind: mean, value: ms, goal: decrease}
  load_p95:    {kind: quantile, value: ms, q: 0.95, goal: decrease}
  value:       {kind: composite, weights: {revenue: 1, orders: -2}}

experiments:
  new-checkout:
    description: Café checkout
    variants: {control: 50, treatment: 50}
    control: control
    start: 2026-03-02
    duration: 14d
    end: 2026-03-16
    oec: [revenue]
    mde: 2%
    guardrails: {load_time: 2%}
    diagnostics:
      - orders
      - order_value
    quality: []
    segments: [country]
    phases: [{start: 2026-03-05T09:30:00Z, weights: {control: 90, treatment: 10}}]
