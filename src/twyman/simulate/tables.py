"""The shop's logs and books, as Arrow tables."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from twyman.simulate.events import KINDS, Events
from twyman.simulate.plan import EXPERIMENT, NEIGHBOUR, NEIGHBOUR_VARIANTS
from twyman.simulate.shop import COUNTRIES, DAY, DEVICES, PRE_DAYS, START, Integers, Users, Visits

_FALLBACK = "fallback"  # what a client logs when it got no variant
_PLATFORMS = {
    "desktop": "Windows NT 10.0; Win64; x64",
    "mobile": "Linux; Android 14; K",
    "tablet": "Linux; Android 13; K",
}
_VERSIONS = range(124, 134)
_BROWSERS = [
    f"Mozilla/5.0 ({_PLATFORMS[device]}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
    for device in DEVICES
    for version in _VERSIONS
]
_CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
_MOST_REFUNDS = 0.01  # of a day's takings, which the books leave out


def exposures(users: Users, visits: Visits, ids: pa.Array, variants: Sequence[str], *, concurrent: bool) -> pa.Table:
    """The other experiment logs only a user's first visit."""
    ours = np.flatnonzero(visits.logs_exposure)
    theirs = np.flatnonzero(concurrent & (visits.time == visits.first(visits.during)))
    labels = [*variants, _FALLBACK, *NEIGHBOUR_VARIANTS]
    served = visits.arm[ours] % (len(variants) + 1), len(variants) + 1 + users.neighbour_arm[visits.user[theirs]]
    order = np.concatenate([ours, theirs]).argsort(kind="stable")
    visit = np.concatenate([ours, theirs])[order]
    user = visits.user[visit]
    browser = users.device[user] * len(_VERSIONS) + user % len(_VERSIONS)
    return pa.table(
        {
            "user_id": ids.take(user),
            "timestamp": _timestamps(visits.time[visit]),
            "experiment": _labels([EXPERIMENT, NEIGHBOUR], (order >= ours.size).astype(np.int64)),
            "variant": _labels(labels, np.concatenate(served)[order]),
            "country": _labels(COUNTRIES, users.country[user]),
            "device": _labels(DEVICES, users.device[user]),
            "user_agent": _labels([*_BROWSERS, _CRAWLER], np.where(users.is_crawler[user], len(_BROWSERS), browser)),
            **{name: values[visit] for name, values in visits.attributes.items()},
        }
    )


def events(visits: Visits, logged: Events, sequence: Integers, ids: pa.Array) -> pa.Table:
    return pa.table(
        {
            "user_id": ids.take(visits.user[logged.visit]),
            "timestamp": _timestamps(logged.time),
            "event": _labels(KINDS, logged.kind),
            "visit_id": logged.visit,
            "ms": pa.array(logged.value, mask=~logged.are("page_view")),
            "amount": pa.array(logged.value, mask=~logged.are("purchase")),
            "sequence": pa.array(sequence, mask=sequence == 0),
        }
    )


def accounts(users: Users, ids: pa.Array) -> pa.Table:
    """The users who signed in on two devices."""
    owners = [f"a{number}" for number in range(1, len(users.pairs) + 1) for _ in range(2)]
    return pa.table({"user_id": ids.take(users.pairs.ravel()), "account_id": pa.array(owners, pa.string())})


def books(rng: Generator, happened: Events, days: int) -> pa.Table:
    """Each day's takings, as the finance system has them."""
    paid = happened[happened.are("purchase")]
    takings = np.bincount(paid.time // DAY + PRE_DAYS, paid.value, PRE_DAYS + days)
    revenue = takings * (1 - rng.uniform(0, _MOST_REFUNDS, takings.size))
    return pa.table({"date": np.datetime64(START) + np.arange(-PRE_DAYS, days), "revenue": revenue.round(2)})


def _labels(names: Iterable[str], index: Integers) -> pa.Array:
    return pa.array(list(names)).take(index)


def _timestamps(micros: Integers) -> pa.Array:
    return pa.array(np.datetime64(START, "us").astype(np.int64) + micros, pa.timestamp("us", "UTC"))
