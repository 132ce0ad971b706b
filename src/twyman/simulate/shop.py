"""Who the shop's users are, when they come, and what they are apt to do. Times are microseconds from the start.

The treatment multiplies the chance that a visit fills a cart, and its clicks on the promotion, by 1 + lift.
A fault changes these arrays in place, before `events` draws what happened.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

START = date(2025, 3, 3)  # a Monday
PRE_DAYS = 14
SECOND = 1_000_000
DAY = 86_400 * SECOND
STEP = 200 * SECOND  # a visit's browsing, cart, purchase and confirmation each fall within one step
MAX_LIFT = 1.0

COUNTRIES = {"US": 0.40, "GB": 0.20, "DE": 0.16, "BR": 0.14, "JP": 0.10}
DEVICES = {"desktop": 0.38, "mobile": 0.52, "tablet": 0.10}
NO_ARM = -1

CHECKOUT_CHANCE = 0.45
EVENTS_A_VISIT = {"promo_click": 0.25, "link_click": 0.3, "cookie_reset": 0.05}
CRAWLERS_A_USER = 0.002

_WEEKDAY_TRAFFIC = np.array([1.15, 1.15, 1.1, 1.05, 1.0, 0.75, 0.8])
_VISITS_A_DAY = 0.15
_NEW_USERS = 0.3
_MORE_PAGES_A_VISIT = 0.8
_MOST_CART_CHANCE = 1 / (1 + MAX_LIFT)  # so that the lifted chance never needs clipping, and the truth stays exact
_LOAD_MS_BY_DEVICE = np.array([700.0, 1100.0, 900.0])
_CRAWLER_ACTIVITY = 10
_TWO_DEVICES = 0.004  # of people
_CLIENT_LOSS = 0.02
_NEIGHBOUR_LIFT = 0.05


@dataclass
class Users:
    """A user is a browser. Its traits last through the pre-period and the experiment."""

    arm: Integers  # 0 is the control
    neighbour_arm: Integers  # in the other experiment, if one runs
    country: Integers
    device: Integers
    activity: Floats
    cart_chance: Floats
    basket: Floats
    load_ms: Floats
    is_crawler: Flags
    pairs: Integers  # by [person, 2]: the two users of each person who has two devices

    def on(self, device: str) -> Flags:
        return np.asarray(self.device == list(DEVICES).index(device))

    def pair_up(self, share: float) -> None:
        """Gives this share of the people two devices. Each device is assigned by its own id."""
        people = int((~self.is_crawler).sum() / (1 + share) * share)
        self.pairs = np.arange(2 * people).reshape(people, 2)
        for trait in (self.country, self.cart_chance, self.basket):
            trait[self.pairs[:, 1]] = trait[self.pairs[:, 0]]


@dataclass
class Visits:
    """In order of time."""

    user: Integers
    time: Integers
    arm: Integers  # the one that was served
    effect: Floats  # the factor by which the treatment lifts a visit that is served it
    cart_chance: Floats
    checkout_chance: Floats
    more_pages: Floats  # expected, beyond the first
    load_ms: Floats
    rates: dict[str, Floats]  # the expected number of each other kind of event
    logs_exposure: Flags
    loss: Floats  # the chance that an event of the client never arrives
    openers: dict[str, Flags] = field(default_factory=dict)  # kinds of event, each with the visits that begin with one
    attributes: dict[str, NDArray[np.str_]] = field(default_factory=dict)  # further columns of the exposure log

    @property
    def during(self) -> Flags:
        return self.time >= 0

    @property
    def treated(self) -> Flags:
        return self.during & (self.arm > 0)

    @property
    def lifted(self) -> Floats:
        return np.where(self.treated, self.effect, 1)

    def first(self, among: Flags) -> Floats:
        """For each visit, the time of its user's first visit among these. Infinite where there is none."""
        times = np.full(self.user.max() + 1, np.inf)
        np.minimum.at(times, self.user[among], self.time[among].astype(float))
        return times[self.user]


def weekday(day: Integers) -> Integers:
    """0 is Monday."""
    return (day + START.weekday()) % 7


def draw_users(rng: Generator, people: int, arm: Integers, neighbour_arm: Integers) -> Users:
    """Those past the first `people` are crawlers."""
    size = arm.size
    is_crawler = np.arange(size) >= people
    device = rng.choice(len(DEVICES), size, p=list(DEVICES.values()))
    users = Users(
        arm=arm,
        neighbour_arm=neighbour_arm,
        country=rng.choice(len(COUNTRIES), size, p=list(COUNTRIES.values())),
        device=device,
        activity=np.where(is_crawler, _CRAWLER_ACTIVITY, rng.exponential(1, size)),
        cart_chance=np.where(is_crawler, 0, _MOST_CART_CHANCE * rng.beta(2, 4, size)),
        basket=rng.lognormal(3.5, 0.7, size),
        load_ms=_LOAD_MS_BY_DEVICE[device] * rng.lognormal(0, 0.3, size),
        is_crawler=is_crawler,
        pairs=np.empty((0, 2), np.int64),
    )
    users.pair_up(_TWO_DEVICES)
    return users


def draw_visits(rng: Generator, users: Users, days: int, lift: float) -> Visits:
    """Everyone comes at least once during the experiment. New users have no visits before it."""
    everyone = np.arange(users.arm.size)
    rate = users.activity * _VISITS_A_DAY
    known = rng.random(everyone.size) >= _NEW_USERS
    before = np.repeat(everyone, rng.poisson(rate * PRE_DAYS * known))
    during = np.repeat(everyone, 1 + rng.poisson(rate * days))
    time = np.concatenate(
        [_times(rng, np.arange(-PRE_DAYS, 0), before.size), _times(rng, np.arange(days), during.size)]
    )
    order = time.argsort()
    user, time = np.concatenate([before, during])[order], time[order]
    by_neighbour = np.where((time >= 0) & (users.neighbour_arm[user] > 0), 1 + _NEIGHBOUR_LIFT, 1)
    return Visits(
        user=user,
        time=time,
        arm=users.arm[user],
        effect=np.full(user.size, 1.0 + lift),
        cart_chance=users.cart_chance[user],
        checkout_chance=CHECKOUT_CHANCE * by_neighbour,
        more_pages=np.full(user.size, _MORE_PAGES_A_VISIT),
        load_ms=users.load_ms[user],
        rates={name: np.full(user.size, each) for name, each in EVENTS_A_VISIT.items()},
        logs_exposure=time >= 0,
        loss=np.full(user.size, _CLIENT_LOSS),
    )


def _times(rng: Generator, days: Integers, size: int) -> Integers:
    """Busier on weekdays and in the evening. A visit ends before midnight, so none straddles the start or the end."""
    traffic = _WEEKDAY_TRAFFIC[weekday(days)]
    time_of_day = rng.triangular(0, 0.8 * DAY, DAY - 4 * STEP, size)
    day: Integers = rng.choice(days, size, p=traffic / traffic.sum())
    return day * DAY + time_of_day.astype(np.int64)
