"""Shoppers in regions that differ for good, matched into pairs on their past orders."""

import json
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from twyman.designs import pairs
from twyman.errors import InputError
from twyman.simulate.designs import Wish
from twyman.simulate.designs.clusters import Town
from twyman.simulate.designs.parts import ARMS, FILES, client_for, contents, timestamps
from twyman.simulate.files import write_files
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import DAY, START

_KEY, _REGIONS, _FEWEST_UNITS = "regional-ads", 24, 2_000
_MOST_CORRELATION = 0.5
_LUCK = 0.02  # how far a region's orders stray from what its past predicts

_SPEC = """\
# A coin split each matched pair of regions. truth.json holds the true lifts.
exposures: {{path: exposures.parquet}}
sources:
  events: {{path: events.parquet}}

metrics:
  orders: {{kind: count}}
  revenue: {{kind: sum, value: amount}}
  order_value: {{kind: ratio, numerator: revenue, denominator: orders}}
  median_order: {{kind: quantile, value: amount, q: 0.5}}

experiments:
  {key}:
    variants: {{control: 50, treatment: 50}}
    control: control
    start: {start}
    end: {end}
    pre_period: {days}d
    oec: orders
    diagnostics: [revenue, order_value, median_order]
    segments: device
    design:
      kind: pairs
      by: region
      pairs: {pairs}
"""


def write(wish: Wish, folder: Path) -> Path:
    spillover, correlation = wish.spillover or 0.0, 0.05 if wish.correlation is None else wish.correlation
    scenario = wish.scenario(50_000, 0.1)
    if wish.graph:
        raise InputError("--graph: regions have no ties. Leave it out, or use --design clusters.")
    if scenario.units < _FEWEST_UNITS:
        raise InputError(f"--units: {_REGIONS} regions need {_FEWEST_UNITS:,} units or more.")
    if not -1 <= spillover <= 1:
        raise InputError("--spillover: it is the share of the lift that reaches the control. Give -100% to 100%.")
    if not 0 <= correlation <= _MOST_CORRELATION:
        raise InputError(f"--correlation: orders cannot be so alike. Give 0 to {_MOST_CORRELATION}.")
    return write_files(folder, FILES, lambda: _contents(scenario, spillover, correlation))


def _contents(scenario: Scenario, spillover: float, correlation: float) -> list[bytes]:
    rng, count, span = np.random.default_rng(scenario.seed), scenario.units, scenario.days * DAY
    sizes, everyone = rng.lognormal(0, 0.4, _REGIONS), np.arange(count)
    home = np.concatenate([np.arange(_REGIONS), rng.choice(_REGIONS, count - _REGIONS, p=sizes / sizes.sum())])
    town = Town([f"u{number}" for number in range(count)], home)
    rates = town.rates(rng, correlation)
    earlier = np.repeat(everyone, rng.poisson(rates))
    past = rng.integers(-span, 0, len(earlier))
    series = np.ones((_REGIONS, scenario.days))  # matching needs every level above zero
    np.add.at(series, (home[earlier], past // DAY), 1)

    names = np.array([f"region-{number + 1:02}" for number in range(_REGIONS)])
    drawn = json.dumps(names[pairs.toss(pairs.match(series), rng)].tolist())
    end = START + timedelta(days=scenario.days)
    spec = _SPEC.format(key=_KEY, start=START, end=end, days=scenario.days, pairs=drawn)
    with closing(client_for(spec)) as client:
        treated = np.array([client.assign(_KEY, "u", {"region": each}).variant == ARMS[1] for each in names.tolist()])

    factors = np.maximum(1 + scenario.lift * np.where(treated, 1, spillover), 0) * rng.lognormal(0, _LUCK, _REGIONS)
    entry = rng.integers(0, span // 10, count)
    later = np.repeat(everyone, rng.poisson(rates * factors[home]))
    buyer, ids = np.concatenate([earlier, later]), pa.array(town.ids)
    exposures = {
        "user_id": ids,
        "timestamp": timestamps(entry),
        "variant": pa.array(ARMS).take(treated[home].astype(int)),
        "region": pa.array(names).take(home),
        "device": pa.array(["desktop", "mobile"]).take(rng.integers(0, 2, count)),
    }
    events = {
        "user_id": ids.take(buyer),
        "timestamp": timestamps(np.concatenate([past, rng.integers(entry[later], span)])),
        "amount": rng.lognormal(3.4 + rng.normal(0, 0.1, _REGIONS)[home[buyer]], 0.5).round(2),
    }
    lifts = {"orders": scenario.lift, "revenue": scenario.lift, "order_value": 0.0, "median_order": 0.0}
    return contents(exposures, events, spec, {"lifts": lifts, "spillover": spillover, "correlation": correlation})
