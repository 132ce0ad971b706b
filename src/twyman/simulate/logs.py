"""A scenario's logs, as Arrow tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa

from twyman.simulate import shop
from twyman.simulate.faults import FAULTS
from twyman.simulate.plan import EXPERIMENT, spec_text, true_lifts
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import Integers, Traffic
from twyman.spec.document import parse
from twyman_sdk.hashing import boundaries, bucket


@dataclass(frozen=True)
class Logs:
    exposures: pa.Table
    events: pa.Table
    spec: dict[str, Any]  # as `twyman.spec.load.from_mapping` takes it
    truth: dict[str, float]  # each metric's true relative lift


def generate(scenario: Scenario) -> Logs:
    """The same scenario gives the same logs, and a fault changes only what its mechanism touches."""
    rng = np.random.default_rng(scenario.seed)
    # Each seed has its own users, so the hash splits each differently.
    first_id = int(rng.integers(10**8, 9 * 10**8))
    ids = [f"u{number}" for number in range(first_id, first_id + scenario.units)]
    traffic = shop.simulate(rng, _assign(ids, scenario.weights), scenario.lift, scenario.days)
    truth = true_lifts(scenario, traffic)
    if scenario.fault:
        traffic = FAULTS[scenario.fault].plant(rng, traffic)
    user_ids = pa.array(ids)
    spec = cast(dict[str, Any], parse(spec_text(scenario).encode(), "twyman.yaml"))
    return Logs(_exposures(traffic, user_ids, scenario.variants), _events(traffic, user_ids), spec, truth)


def _assign(ids: list[str], weights: Iterable[float]) -> Integers:
    buckets = np.array([bucket(EXPERIMENT, unit) for unit in ids])
    return np.searchsorted(boundaries(weights), buckets, side="right")


def _exposures(traffic: Traffic, ids: pa.Array, variants: Iterable[str]) -> pa.Table:
    users, user = traffic.users, traffic.visits.user[traffic.exposed]
    return pa.table(
        {
            "user_id": ids.take(user),
            "timestamp": _timestamps(traffic.visits.time[traffic.exposed]),
            "variant": _labels(variants, users.arm[user]),
            "country": _labels(shop.COUNTRIES, users.country[user]),
            "device": _labels(shop.DEVICES, users.device[user]),
        }
    )


def _events(traffic: Traffic, ids: pa.Array) -> pa.Table:
    events = traffic.events
    return pa.table(
        {
            "user_id": ids.take(traffic.visits.user[events.visit]),
            "timestamp": _timestamps(events.time),
            "event": _labels(shop.EVENTS, events.kind),
            "visit_id": events.visit,
            "ms": pa.array(events.value, mask=events.kind != shop.EVENTS.index("page_view")),
            "amount": pa.array(events.value, mask=events.kind != shop.EVENTS.index("purchase")),
        }
    )


def _labels(names: Iterable[str], index: Integers) -> pa.Array:
    return pa.array(list(names)).take(index)


def _timestamps(micros: Integers) -> pa.Array:
    return pa.array(np.datetime64(shop.START, "us").astype(np.int64) + micros, pa.timestamp("us", "UTC"))
