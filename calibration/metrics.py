"""One metric of each kind: its entry in a spec, and each user's value of it in NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibration.population import Visits
from twyman.query.caps import FEWEST_CAPPED, ONE_IN
from twyman.stats.moments import Array, divide

QUANTILE = "large_order"
LEVEL = 0.9
_WORTH_OF_A_VISIT = 0.5
_ORDERS = {"source": "events", "where": "amount > 0"}


@dataclass(frozen=True)
class Values:
    """Over [outcome, user]. A ratio of sums has two outcomes."""

    raw: Array
    capped: Array
    is_partial: bool = False  # users without a value hold NaN


@dataclass(frozen=True)
class Metric:
    label: str
    spec: dict[str, object]
    values: Callable[[Visits], Values] | None  # a quantile has no value for each user


def cap(values: Array) -> float:
    sizes = values[values > 0]
    place = sizes.size - 1 - max(FEWEST_CAPPED, math.ceil(sizes.size / ONE_IN))
    return float(np.partition(sizes, place)[place]) if place >= 0 else math.inf


def clipped(values: Array) -> Array:
    below: Array = np.minimum(values, cap(values))
    return below


def _total(values: Array) -> Values:
    return Values(values[None], clipped(values)[None])


def _own_ratio(top: Array, bottom: Array) -> Values:
    ratio = divide(top, bottom, np.nan)
    return Values(ratio[None], clipped(ratio)[None], is_partial=True)


def _ratio_of_sums(top: Array, bottom: Array) -> Values:
    parts = np.stack([top, bottom])
    return Values(parts, parts / np.maximum(np.maximum(top / cap(top), bottom / cap(bottom)), 1))


def _worth(visits: Visits) -> Values:
    raw = visits.spend + _WORTH_OF_A_VISIT * visits.count
    return Values(raw[None], (clipped(visits.spend) + _WORTH_OF_A_VISIT * clipped(visits.count))[None])


METRICS = {
    "orders": Metric("count", {"kind": "count", **_ORDERS}, lambda v: _total(v.orders)),
    "pages": Metric("distinct", {"kind": "distinct", "source": "events", "value": "page"}, lambda v: _total(v.pages)),
    "spend": Metric("sum", {"kind": "sum", "value": "amount", **_ORDERS}, lambda v: _total(v.spend)),
    "own_order": Metric(
        "mean", {"kind": "mean", "value": "amount", **_ORDERS}, lambda v: _own_ratio(v.spend, v.orders)
    ),
    "bought": Metric("conversion", {"kind": "conversion", **_ORDERS}, lambda v: _total(np.sign(v.orders))),
    "order_value": Metric(
        "ratio of sums",
        {"kind": "ratio", "numerator": "spend", "denominator": "orders"},
        lambda v: _ratio_of_sums(v.spend, v.orders),
    ),
    "spend_a_visit": Metric(
        "ratio over units",
        {"kind": "ratio", "numerator": "spend", "denominator": "visits", "average": "units"},
        lambda v: _own_ratio(v.spend, v.count),
    ),
    QUANTILE: Metric("quantile", {"kind": "quantile", "value": "amount", "q": LEVEL, **_ORDERS}, None),
    "worth": Metric("composite", {"kind": "composite", "weights": {"spend": 1, "visits": _WORTH_OF_A_VISIT}}, _worth),
}
SPECS = {name: each.spec for name, each in METRICS.items()} | {"visits": {"kind": "count", "source": "events"}}
