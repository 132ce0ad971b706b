exposures:
  path: export.jsonl
  where: "event = '$feature_flag_called'"
  unit: user
  time: time
  experiment: properties.$feature_flag
  variant: properties.$feature_flag_response

sources:
  events: {path: export.jsonl, unit: user, time: time, id: id}

metrics:
  revenue: {kind: sum, value: properties.amount, where: "event = 'purchase'", window: 3d}
  big_order: {kind: conversion, where: "event = 'purchase' AND properties.amount > 50", window: 3d}

experiments:
  checkout:
    variants: {control: 80, test: 20}
    control: control
    start: 2025-03-03
    end: 2025-03-17
    oec: [revenue, big_order]
