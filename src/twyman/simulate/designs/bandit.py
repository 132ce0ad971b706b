"""A bandit over four banners, in a shop whose conversion rate doubles meanwhile, and whose orders come hours late."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from twyman.designs import thompson
from twyman.designs.rehearsal import of_rates
from twyman.errors import InputError
from twyman.simulate.designs import Wish
from twyman.simulate.designs.parts import FILES, contents, timestamps
from twyman.simulate.files import write_files
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import DAY, SECOND, START
from twyman.spec.designs.bandit import USUAL_FLOOR
from twyman.stats.moments import Array
from twyman_sdk.hashing import boundaries, bucket

_ARMS = {"control": 0.0, "short": 0.0, "bold": 0.5, "photo": 1.0}  # each with its part of the lift
_UNITS, _LIFT = 60_000, 0.2
_RATES = 0.06, 0.12  # the control's, at the start and at the end
_ERROR_RATE = 0.03
_WINDOW = DAY // 2
_STALE = 60 * SECOND  # the longest that a client goes on with the old weights

_SPEC = """\
# A bandit that ran elsewhere: `phases` are the weights that it served. truth.json holds the true lifts.
exposures: {{path: exposures.parquet}}
sources:
  events: {{path: events.parquet}}

metrics:
  bought: {{kind: conversion, where: "event = 'purchase'", window: 12h}}
  revenue: {{kind: sum, value: amount, where: "event = 'purchase'", window: 12h}}
  errors: {{kind: conversion, where: "event = 'error'", window: 12h, goal: decrease}}

experiments:
  banner:
    variants: {variants}
    control: control
    design: {{kind: bandit}}
    start: {start}
    duration: {days}d
    oec: bought
    guardrails: errors
    diagnostics: revenue
    segments: device
    phases:
{phases}"""


@dataclass(frozen=True)
class _Visitors:
    """In the order of entry. Times are microseconds from the start."""

    ids: Sequence[str]
    time: Array
    arm: Array
    bought: Array
    weights: list[Array]  # by batch


def write(wish: Wish, folder: Path) -> Path:
    wish.refuse_groups()
    scenario = wish.scenario(_UNITS, _LIFT)
    if wish.days < 2:
        raise InputError("--days: a bandit needs two batches of a day. Give 2 or more.")
    return write_files(folder, FILES, lambda: _contents(scenario))


def _contents(scenario: Scenario) -> list[bytes]:
    rng = np.random.default_rng(scenario.seed)
    visitors = _visitors(rng, scenario)
    phases = "".join(
        f"      - {{start: {START + timedelta(days=day)}, weights: {_written(each)}}}\n"
        for day, each in enumerate(visitors.weights)
        if day
    )
    spec = _SPEC.format(variants=_written(visitors.weights[0]), start=START, days=scenario.days, phases=phases)
    lifts = {arm: part * scenario.lift for arm, part in list(_ARMS.items())[1:]}
    truth = {"lifts": {"bought": lifts, "revenue": lifts, "errors": dict.fromkeys(lifts, 0.0)}, "baseline": _RATES}
    return contents(_exposures(rng, visitors), _events(rng, visitors, scenario.days * DAY), spec, truth)


def _visitors(rng: Generator, scenario: Scenario) -> _Visitors:
    count, length, arms = scenario.units, scenario.days * DAY, len(_ARMS)
    ids, time = [f"u{number}" for number in range(count)], np.sort(rng.integers(0, length, count))
    buckets = np.array([bucket(f"banner-{scenario.seed}", each) for each in ids])
    served = np.maximum(time - rng.integers(0, _STALE, count), 0) // DAY  # the batch whose weights its client held
    luck = rng.random(count) / np.interp(time, [0, length], _RATES)
    factors = 1 + scenario.lift * np.array(list(_ARMS.values()))
    arm, bought, weights = np.zeros(count, int), np.zeros(count, bool), [np.full(arms, 1 / arms)]
    for day in range(scenario.days):
        if day:
            closed = time <= day * DAY - _WINDOW
            cells = time[closed] // DAY * arms + arm[closed]
            units, hits = (
                np.bincount(cells, each, day * arms).reshape(1, day, arms, 1) for each in (None, bought[closed])
            )
            [chances] = thompson.chances(of_rates(units, hits), hits, 1)
            weights.append(weights[-1] if np.isnan(chances).any() else thompson.floored(chances, USUAL_FLOOR).round(4))
        own = served == day
        arm[own] = np.searchsorted(boundaries(weights[-1]), buckets[own], side="right")
        bought[own] = luck[own] < factors[arm[own]]
    return _Visitors(ids, time, arm, bought, weights)


def _exposures(rng: Generator, visitors: _Visitors) -> pa.Table:
    return pa.table(
        {
            "user_id": visitors.ids,
            "timestamp": timestamps(visitors.time),
            "variant": pa.array(list(_ARMS)).take(visitors.arm),
            "device": pa.array(["desktop", "mobile"]).take(rng.integers(0, 2, len(visitors.time))),
        }
    )


def _events(rng: Generator, visitors: _Visitors, end: int) -> pa.Table:
    happens = {
        "page_view": np.ones(len(visitors.time), bool),
        "purchase": visitors.bought,
        "error": rng.random(len(visitors.time)) < _ERROR_RATE,
    }
    kind, unit = np.nonzero(np.array(list(happens.values())))
    time = visitors.time[unit] + rng.integers(0, _WINDOW, len(unit)) * (kind > 0)
    columns = {
        "user_id": pa.array(visitors.ids).take(unit),
        "timestamp": timestamps(time),
        "event": pa.array(list(happens)).take(kind),
        "amount": pa.array(rng.lognormal(3.6, 0.5, len(unit)).round(2), mask=kind != 1),
    }
    return pa.table(columns).filter(time < end)


def _written(weights: Array) -> str:
    return f"{{{', '.join(f'{arm}: {share:g}' for arm, share in zip(_ARMS, weights, strict=True))}}}"
