"""How the shop's users behave, as arrays. Times are microseconds from the start of the experiment.

The treatment does one thing: it multiplies the chance that a visit fills a cart by 1 + lift.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

START = date(2025, 3, 3)  # a Monday
PRE_DAYS = 14
SECOND = 1_000_000
DAY = 86_400 * SECOND
MAX_LIFT = 1.0

COUNTRIES = {"US": 0.40, "GB": 0.20, "DE": 0.16, "BR": 0.14, "JP": 0.10}
DEVICES = {"desktop": 0.38, "mobile": 0.52, "tablet": 0.10}
EVENTS = ("page_view", "add_to_cart", "purchase")

_WEEKDAY_TRAFFIC = np.array([1.15, 1.15, 1.1, 1.05, 1.0, 0.75, 0.8])
_VISITS_A_DAY = 0.15
_NEW_USERS = 0.3
_MORE_PAGES_A_VISIT = 0.8
_MOST_CART_CHANCE = 1 / (1 + MAX_LIFT)  # so that the lifted chance never needs clipping, and the truth stays exact
_CHECKOUT_CHANCE = 0.45
_LOAD_MS_BY_DEVICE = np.array([700.0, 1100.0, 900.0])
_STEP = 200 * SECOND  # a visit's pages, cart and purchase each fall within one step


@dataclass(frozen=True)
class Users:
    arm: Integers  # 0 is the control
    country: Integers
    device: Integers
    activity: Floats  # this and the rest last through the pre-period and the experiment
    cart_chance: Floats
    basket: Floats
    load_ms: Floats


@dataclass(frozen=True)
class Visits:
    user: Integers
    time: Integers


@dataclass(frozen=True)
class Events:
    visit: Integers
    time: Integers
    kind: Integers  # an index into EVENTS
    value: Floats  # a page's load time, or a purchase's amount


@dataclass(frozen=True)
class Traffic:
    users: Users
    visits: Visits
    exposed: Integers  # the visits that logged an exposure
    events: Events


def simulate(rng: Generator, arm: Integers, lift: float, days: int) -> Traffic:
    users = _users(rng, arm)
    visits = _visits(rng, users, days)
    during = visits.time >= 0
    cart_chance = users.cart_chance[visits.user] * np.where(during & (arm[visits.user] > 0), 1 + lift, 1)
    return Traffic(users, visits, np.flatnonzero(during), _events(rng, users, visits, cart_chance))


def buyer_lift(traffic: Traffic, lift: float) -> float:
    """The lift in the share who buy, from each user's chance under both arms. Repeat buyers make it below `lift`."""
    users, visits = traffic.users, traffic.visits
    visit_count = np.bincount(visits.user[visits.time >= 0], minlength=users.arm.size)
    control, treated = (1 - (1 - users.cart_chance * by * _CHECKOUT_CHANCE) ** visit_count for by in (1, 1 + lift))
    return float(treated.sum() / control.sum() - 1)


def _users(rng: Generator, arm: Integers) -> Users:
    size = arm.size
    device = rng.choice(len(DEVICES), size, p=list(DEVICES.values()))
    return Users(
        arm=arm,
        country=rng.choice(len(COUNTRIES), size, p=list(COUNTRIES.values())),
        device=device,
        activity=rng.exponential(1, size),
        cart_chance=_MOST_CART_CHANCE * rng.beta(2, 4, size),
        basket=rng.lognormal(3.5, 0.7, size),
        load_ms=_LOAD_MS_BY_DEVICE[device] * rng.lognormal(0, 0.3, size),
    )


def _visits(rng: Generator, users: Users, days: int) -> Visits:
    """Everyone comes at least once during the experiment. New users have no visits before it."""
    everyone = np.arange(users.arm.size)
    rate = users.activity * _VISITS_A_DAY
    known = rng.random(everyone.size) >= _NEW_USERS
    before = np.repeat(everyone, rng.poisson(rate * PRE_DAYS * known))
    during = np.repeat(everyone, 1 + rng.poisson(rate * days))
    times = [_times(rng, np.arange(-PRE_DAYS, 0), before.size), _times(rng, np.arange(days), during.size)]
    return Visits(np.concatenate([before, during]), np.concatenate(times))


def _times(rng: Generator, days: Integers, size: int) -> Integers:
    """Busier on weekdays and in the evening. A visit ends before midnight, so none straddles the start or the end."""
    traffic = _WEEKDAY_TRAFFIC[(days + START.weekday()) % 7]
    time_of_day = rng.triangular(0, 0.8 * DAY, DAY - len(EVENTS) * _STEP, size)
    day: Integers = rng.choice(days, size, p=traffic / traffic.sum())
    return day * DAY + time_of_day.astype(np.int64)


def _events(rng: Generator, users: Users, visits: Visits, cart_chance: Floats) -> Events:
    count = visits.user.size
    pages = np.repeat(np.arange(count), 1 + rng.poisson(_MORE_PAGES_A_VISIT, count))
    load_ms = users.load_ms[visits.user[pages]] * rng.lognormal(0, 0.4, pages.size)
    carts = np.flatnonzero(rng.random(count) < cart_chance)
    purchases = carts[rng.random(carts.size) < _CHECKOUT_CHANCE]
    amount = users.basket[visits.user[purchases]] * rng.lognormal(0, 0.7, purchases.size)

    visit = np.concatenate([pages, carts, purchases])
    kind = np.repeat(np.arange(len(EVENTS)), [pages.size, carts.size, purchases.size])
    time = visits.time[visit] + kind * _STEP + rng.integers(0, _STEP, visit.size)
    return Events(visit, time, kind, np.concatenate([load_ms.round(), np.zeros(carts.size), amount.round(2)]))
