"""Shoppers who are alike within their clusters, and whose treatment reaches their friends."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from twyman.analysis.edges import read_graph
from twyman.designs.clusters import deal, deal_halves, lists
from twyman.designs.graphs import Graph, cluster_names
from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.simulate.designs import Wish
from twyman.simulate.designs.parts import ARMS, FILES, client_for, contents, timestamps
from twyman.simulate.files import write_files
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import DAY, START
from twyman.spec.location import Location
from twyman.stats.moments import Array

_KEY = "share-a-cart"
_CITIES, _FEWEST_UNITS = 40, 200
_ORDERS, _HABIT = 2.0, 0.25  # a unit's mean orders in its window, and the relative variance of that mean
_MOST_CORRELATION = 0.5
_CIRCLE, _FRIENDS, _FAR = 100, 5, 0.1  # a circle's units, the ties that each makes, and the share that leave it
_HISTORY = 14 * DAY

_SPEC = """\
# Clusters were randomised. truth.json holds the true lifts.
exposures: {{path: exposures.parquet}}
sources:
  events: {{path: events.parquet}}

metrics:
  orders: {{kind: count, where: "event = 'purchase'", window: {hours}h}}
  revenue: {{kind: sum, value: amount, where: "event = 'purchase'", window: {hours}h}}
  order_value: {{kind: ratio, numerator: revenue, denominator: orders}}
  load_time: {{kind: mean, value: ms, goal: decrease}}
  load_median: {{kind: quantile, value: ms, q: 0.5, goal: decrease}}

experiments:
  {key}:
    variants: {{control: 50, treatment: 50}}
    control: control
    salt: "{key}-{seed}"
    start: {start}
    end: {end}
    oec: orders
    diagnostics: [revenue, order_value, load_time, load_median]
    segments: device
    design:
{design}"""


@dataclass(frozen=True)
class Town:
    """Units in clusters, perhaps with ties."""

    ids: Sequence[str]
    cluster: Array
    graph: Graph | None = None

    @classmethod
    def of(cls, graph: Graph, parts: int, seed: int) -> "Town":
        return cls(graph.ids.to_pylist(), graph.partition(parts, seed), graph)

    @property
    def traits(self) -> Array:
        return self.graph.traits(self.cluster) if self.graph else np.bincount(self.cluster)[:, None]

    def rates(self, rng: Generator, correlation: float) -> Array:
        """Each unit's mean orders without the treatment. Its orders then have this intra-cluster correlation."""
        between = correlation * (1 / _ORDERS + _HABIT) / (1 - correlation * (1 + _HABIT))
        shared = _factors(rng, between, self.cluster.max() + 1)
        return np.asarray(_ORDERS * shared[self.cluster] * _factors(rng, _HABIT, len(self.ids)))

    def doses(self, treated: Array, spillover: float) -> Array:
        """Each unit's part of the lift: 1 if it and all its friends are treated."""
        friends = self.graph.neighbours_mean(treated) if self.graph else treated
        return np.asarray((1 - spillover) * treated + spillover * friends)


def _factors(rng: Generator, variance: float, count: int) -> Array:
    return rng.gamma(1 / variance, variance, count) if variance else np.ones(count)


def circles(rng: Generator, units: int) -> Graph:
    """Circles of friends, with a few ties between them."""
    first = np.repeat(np.arange(units), _FRIENDS)
    near = (first // _CIRCLE * _CIRCLE + rng.integers(0, _CIRCLE, len(first))) % units
    second = np.where(rng.random(len(first)) < _FAR, rng.integers(0, units, len(first)), near)
    ids = pa.array([f"u{number}" for number in range(units)])
    return Graph.of(ids.take(first), ids.take(second))


def write(wish: Wish, folder: Path) -> Path:
    is_network = wish.design == "network"
    spillover = (0.5 if is_network or wish.graph else 0.0) if wish.spillover is None else wish.spillover
    correlation = (0.005 if is_network else 0.02) if wish.correlation is None else wish.correlation
    scenario = wish.scenario(50_000, 0.2)
    if wish.graph and wish.units is not None:
        raise InputError("--units: the graph's ids are the units. Leave it out.")
    if not -1 <= spillover <= 1:
        raise InputError("--spillover: it is a share of the lift. Give one from -100% to 100%.")
    if correlation > _MOST_CORRELATION:
        raise InputError(f"--correlation: orders cannot be so alike. Give at most {_MOST_CORRELATION}.")
    return write_files(folder, FILES, lambda: _contents(wish, scenario, spillover, correlation))


def _town(rng: Generator, wish: Wish, units: int, spillover: float) -> Town:
    graph = None
    if wish.graph:
        with closing(open_engine()) as engine:
            graph = read_graph(engine, Location(str(wish.graph), str(wish.graph)))
    if (len(graph.ids) if graph else units) < _FEWEST_UNITS:
        raise InputError(f"--{'graph' if graph else 'units'}: clusters need {_FEWEST_UNITS} units or more.")
    if graph or spillover or wish.design == "network":
        graph = graph or circles(rng, units)
        return Town.of(graph, graph.usual_parts, wish.seed)
    sizes = rng.lognormal(0, 0.6, _CITIES)
    cities = np.concatenate([np.arange(_CITIES), rng.choice(_CITIES, units - _CITIES, p=sizes / sizes.sum())])
    return Town([f"u{number}" for number in range(units)], cities)


def _contents(wish: Wish, scenario: Scenario, spillover: float, correlation: float) -> list[bytes]:
    rng = np.random.default_rng(scenario.seed)
    town = _town(rng, wish, scenario.units, spillover)
    names = cluster_names(town.cluster.max() + 1)
    arms = (deal_halves if wish.design == "network" else deal)(town.traits, [1, 1], rng)
    design = {"kind": wish.design, "by": "cluster", **lists(names, arms, ARMS)}
    spec = _SPEC.format(
        key=_KEY,
        seed=scenario.seed,
        hours=12 * scenario.days,
        start=START,
        end=START + timedelta(days=scenario.days),
        design="".join(f"      {key}: {json.dumps(value)}\n" for key, value in design.items()),
    )
    homes = pa.array(names).take(town.cluster)
    treated = _treated(spec, town.ids, homes.to_pylist())
    window, count = scenario.days * DAY // 2, len(town.ids)
    entry, ids = rng.integers(0, window, count), pa.array(town.ids)
    # Clusters differ in their devices too, which is no fault of the split.
    is_mobile = rng.random(count) < rng.beta(6, 4, len(names))[town.cluster]
    exposures = {
        "user_id": ids,
        "timestamp": timestamps(entry),
        "variant": pa.array(ARMS).take(treated.astype(int)),
        "cluster": homes,
        "device": pa.array(["desktop", "mobile"]).take(is_mobile.astype(int)),
    }
    factors = np.maximum(1 + scenario.lift * town.doses(treated, spillover), 0)
    unit, events = _events(rng, town, town.rates(rng, correlation), factors, entry, window)
    truth = {
        "lifts": dict.fromkeys(["orders", "revenue"], scenario.lift)
        | dict.fromkeys(["order_value", "load_time", "load_median"], 0.0),
        "spillover": spillover,
        "correlation": correlation,
        "edges_cut": town.graph and town.graph.share_cut(town.cluster),
    }
    return contents(exposures, {"user_id": ids.take(unit), "cluster": homes.take(unit), **events}, spec, truth)


def _treated(text: str, ids: Sequence[str], homes: Sequence[str]) -> Array:
    with closing(client_for(text)) as client:
        answers = (client.assign(_KEY, unit, {"cluster": home}) for unit, home in zip(ids, homes, strict=True))
        return np.array([each.variant == ARMS[1] for each in answers])


def _events(
    rng: Generator, town: Town, rates: Array, factors: Array, entry: Array, window: int
) -> tuple[Array, dict[str, Any]]:
    """A visit at entry and one before the start, and purchases in the window and before the start."""
    everyone = np.arange(len(rates))
    during, before = (np.repeat(everyone, rng.poisson(each)) for each in (rates * factors, rates * _HISTORY / window))
    unit = np.concatenate([everyone, everyone, before, during])
    past = -rng.integers(1, _HISTORY, len(everyone) + len(before))
    time = np.concatenate([entry, past, entry[during] + rng.integers(0, window, len(during))])
    buys = np.arange(len(unit)) >= 2 * len(everyone)
    wealth, distance = rng.normal(0, 0.1, (2, town.cluster.max() + 1))[:, town.cluster[unit]]
    return unit, {
        "timestamp": timestamps(time),
        "event": pa.array(["visit", "purchase"]).take(buys.astype(int)),
        "amount": pa.array(rng.lognormal(3.4 + wealth, 0.5).round(2), mask=~buys),
        "ms": pa.array(rng.lognormal(6 + distance, 0.4).round(1), mask=buys),
    }
