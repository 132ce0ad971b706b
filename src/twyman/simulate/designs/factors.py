"""The simulated shop under a factorial, a fraction or a response surface. Each cell has its own lift on orders."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from twyman.designs import matrices
from twyman.simulate import shop, tables
from twyman.simulate.designs import Wish
from twyman.simulate.designs.parts import FILES, contents
from twyman.simulate.events import deliver, draw_events
from twyman.simulate.files import write_files
from twyman.simulate.plan import EXPERIMENT
from twyman.simulate.scenario import Scenario
from twyman.spec.designs.crossing import as_experiment
from twyman_sdk.hashing import boundaries, bucket

_UNITS, _LIFT = 100_000, 0.2

_SPEC = """\
# A simulated shop. truth.json holds each cell's true lift on orders.
exposures: {{path: exposures.parquet}}
sources:
  events: {{path: events.parquet}}

metrics:
  orders: {{kind: count, where: "event = 'purchase'"}}
  revenue: {{kind: sum, value: amount, where: "event = 'purchase'"}}
  bought: {{kind: conversion, where: "event = 'purchase'"}}
  order_value: {{kind: ratio, numerator: revenue, denominator: orders}}
  load_time: {{kind: mean, value: ms, where: "event = 'page_view'", goal: decrease}}

experiments:
  {key}:
    design: {design}
    control: {control}
    variants:
{variants}
    params:
{params}
    start: {start}
    end: {end}
    oec: orders
    guardrails: load_time
    diagnostics: [revenue, bought, order_value]
    segments: device
"""


@dataclass(frozen=True)
class _Story:
    kind: str
    factors: Sequence[str]
    cells: Sequence[Sequence[Any]]  # the control first
    part: Callable[..., float]  # of the lift, from a cell's levels
    truth: dict[str, Any] = field(default_factory=dict)


def _factorial() -> _Story:
    def part(colour: str, size: str, badge: bool) -> float:
        return 0.1 * (colour == "green") + {"s": 0, "m": 0.1, "l": 0.2}[size] + 0.7 * (colour == "green" and badge)

    cells = list(product(["blue", "green"], ["s", "m", "l"], [False, True]))
    return _Story("factorial", ["colour", "size", "badge"], cells, part)


def _fractional() -> _Story:
    def part(reviews: bool, _badge: bool, video: bool, _chat: bool, timer: bool, _zoom: bool) -> float:
        return 0.6 * reviews + 0.4 * video - 0.3 * timer

    cells = sorted(matrices.fraction(6, 4).astype(bool).tolist())
    return _Story("factorial", ["reviews", "badge", "video", "chat", "timer", "zoom"], cells, part)


def _surface() -> _Story:
    def fall(discount: float, items: float) -> float:
        return ((discount - 12) / 10) ** 2 + ((items - 26) / 20) ** 2

    def part(discount: float, items: float) -> float:
        # The control is at the centre, and the whole lift lies between the peak and the lowest cell.
        return (fall(10, 30) - fall(discount, items)) / max(fall(*cell) for cell in cells)

    cells = [
        (round(10 + 10 * x, 1), round(30 + 20 * y)) for x, y in matrices.central_composite(2, "inscribed").tolist()
    ]
    return _Story("surface", ["discount", "items"], cells, part, {"optimum": {"discount": 12, "items": 26}})


def write(wish: Wish, folder: Path) -> Path:
    wish.refuse_groups()
    scenario = wish.scenario(_UNITS, _LIFT)
    story = {"factorial": _factorial, "fractional": _fractional, "surface": _surface}[wish.design]()
    return write_files(folder, FILES, lambda: _contents(story, scenario))


def _contents(story: _Story, scenario: Scenario) -> list[bytes]:
    experiment, rng = as_experiment(story.kind, story.factors, story.cells), np.random.default_rng(scenario.seed)
    names, lifts = list(experiment["variants"]), np.array([scenario.lift * story.part(*cell) for cell in story.cells])
    ids = [f"u{scenario.seed}-{number}" for number in range(scenario.units)]
    arm = np.searchsorted(boundaries([1] * len(names)), [bucket(EXPERIMENT, each) for each in ids], side="right")
    users = shop.draw_users(rng, scenario.units, arm, np.zeros_like(arm))
    visits = shop.draw_visits(rng, users, scenario.days, 0)
    visits.effect[:] = 1 + lifts[visits.arm]
    logged, sequence = deliver(rng, visits, draw_events(rng, users, visits))

    def entries(key: str) -> str:
        return "\n".join(f"      {name}: {_flow(value)}" for name, value in experiment[key].items())

    spec = _SPEC.format(
        key=EXPERIMENT,
        design=_flow(experiment["design"]),
        control=names[0],
        variants=entries("variants"),
        params=entries("params"),
        start=shop.START,
        end=shop.START + timedelta(days=scenario.days),
    )
    truth = {"lifts": dict(zip(names, lifts.tolist(), strict=True)), **(story.truth if scenario.lift > 0 else {})}
    exposures = tables.exposures(users, visits, pa.array(ids), names, concurrent=False)
    return contents(exposures, tables.events(visits, logged, sequence, pa.array(ids)), spec, truth)


def _flow(value: object) -> str:
    return json.dumps(value).replace('"', "")
