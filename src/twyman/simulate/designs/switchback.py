"""Riders in a few cities, whose demand drifts from block to block, and a change whose effect lingers."""

import math
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from twyman.errors import InputError
from twyman.simulate.designs import Wish
from twyman.simulate.designs.parts import ARMS, FILES, client_for, contents, timestamps
from twyman.simulate.files import write_files
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import DAY, START
from twyman.stats.moments import Array

BLOCKS_A_DAY = 12
_KEY, _CITIES, _FEWEST_UNITS = "surge-pricing", ("Bern", "Cork"), 1_000
_BLOCK, _SECOND = DAY // BLOCKS_A_DAY, DAY // 86_400
_BOOKS, _DRIFT, _RHYTHM = 0.3, 0.12, 0.1  # the share of requests that book, and how far it wanders and swings daily
_MOST_LIFT, _MOST_CARRYOVER, _MOST_CORRELATION = 1.0, 0.5, 0.99

_SPEC = """\
# Each block of time had its own draw in each city. truth.json holds the true lifts.
exposures: {{path: exposures.parquet}}
sources:
  events: {{path: events.parquet}}

metrics:
  bookings: {{kind: count, where: "event = 'booking'"}}
  revenue: {{kind: sum, value: fare, where: "event = 'booking'"}}
  fare: {{kind: ratio, numerator: revenue, denominator: bookings}}
  wait: {{kind: mean, value: seconds, goal: decrease}}
  wait_p90: {{kind: quantile, value: seconds, q: 0.9, goal: decrease}}

experiments:
  {key}:
    variants: {{control: 50, treatment: 50}}
    control: control
    salt: "{key}-{seed}"
    start: {start}
    end: {end}
    oec: bookings
    diagnostics: [revenue, fare, wait, wait_p90]
    segments: city
    design: {{kind: switchback, by: city, block: 2h, washout: {washout}m}}
"""


def write(wish: Wish, folder: Path) -> Path:
    carryover = 0.125 if wish.spillover is None else wish.spillover
    correlation = 0.7 if wish.correlation is None else wish.correlation
    scenario = wish.scenario(50_000, 0.1)
    if wish.graph:
        raise InputError("--graph: a switchback has no ties. Leave it out, or use --design clusters.")
    if scenario.units < _FEWEST_UNITS:
        raise InputError(f"--units: a switchback needs {_FEWEST_UNITS:,} requests or more.")
    if scenario.lift > _MOST_LIFT:
        raise InputError(f"--lift: a request books at most once. Give at most {_MOST_LIFT:.0%}.")
    if not 0 <= carryover <= _MOST_CARRYOVER:
        raise InputError(
            f"--spillover: it is the share of a block for which the last one lingers. Give 0% to {_MOST_CARRYOVER:.0%}."
        )
    if not 0 <= correlation <= _MOST_CORRELATION:
        raise InputError(f"--correlation: it is that of neighbouring blocks. Give 0 to {_MOST_CORRELATION}.")
    return write_files(folder, FILES, lambda: _contents(scenario, carryover, correlation))


def booking_rates(rng: Generator, markets: int, blocks: int, correlation: float) -> Array:
    """Over [market, block], without the treatment: a daily rhythm, and a drift with this autocorrelation."""
    drift = rng.normal(size=(markets, blocks))
    for block in range(1, blocks):
        drift[:, block] = correlation * drift[:, block - 1] + math.sqrt(1 - correlation**2) * drift[:, block]
    return np.asarray(_BOOKS * np.exp(_DRIFT * drift + _RHYTHM * np.sin(2 * np.pi * np.arange(blocks) / BLOCKS_A_DAY)))


def _contents(scenario: Scenario, carryover: float, correlation: float) -> list[bytes]:
    rng, count, blocks = np.random.default_rng(scenario.seed), scenario.units, scenario.days * BLOCKS_A_DAY
    washout, end = math.ceil(carryover * _BLOCK / _SECOND / 60), START + timedelta(days=scenario.days)
    spec = _SPEC.format(key=_KEY, seed=scenario.seed, start=START, end=end, washout=washout)
    treated = _drawn(spec, blocks)
    rider, time = rng.integers(0, count // 4, count), rng.integers(0, blocks * _BLOCK - _SECOND, count)
    city, (block, into) = rider % len(_CITIES), np.divmod(time, _BLOCK)
    felt = np.where(into < carryover * _BLOCK, treated[city, block - 1] & (block > 0), treated[city, block])
    rates = booking_rates(rng, len(_CITIES), blocks, correlation)[city, block]
    booked = np.flatnonzero(rng.random(count) < rates * (1 + scenario.lift * felt))

    ids = pa.array([f"u{number}" for number in rider])
    exposures = {
        "user_id": ids,
        "timestamp": timestamps(time),
        "variant": pa.array(ARMS).take(treated[city, block].astype(int)),
        "city": pa.array(_CITIES).take(city),
    }
    request = np.concatenate([np.arange(count), booked])
    is_booking = np.arange(len(request)) >= count
    events = {
        "user_id": ids.take(request),
        "timestamp": timestamps(time[request] + _SECOND * is_booking),
        "event": pa.array(["request", "booking"]).take(is_booking.astype(int)),
        "seconds": pa.array((rng.lognormal(5.3, 0.4, len(request)) * rates[request] / _BOOKS).round(), mask=is_booking),
        "fare": pa.array(rng.lognormal(2.6, 0.5, len(request)).round(2), mask=~is_booking),
    }
    lifts = {"bookings": scenario.lift, "revenue": scenario.lift, "fare": 0.0, "wait": 0.0, "wait_p90": 0.0}
    return contents(exposures, events, spec, {"lifts": lifts, "spillover": carryover, "correlation": correlation})


def _drawn(spec: str, blocks: int) -> Array:
    """Over [city, block]: whether the SDK gives the treatment."""
    treated, now = np.zeros((len(_CITIES), blocks), bool), 0.0
    with closing(client_for(spec, lambda: now)) as client:
        for city, block in np.ndindex(treated.shape):
            now = float(timestamps(np.array(block * _BLOCK)).astype(int)) / _SECOND
            treated[city, block] = client.assign(_KEY, "u", {"city": _CITIES[city]}).variant == ARMS[1]
    return treated
