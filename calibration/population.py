"""Simulated users who return, and whose spend is skewed. Times are whole seconds from the start."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from twyman.stats.moments import Array

DAY = 86_400
DAYS = 14  # of the experiment, and of the history before it
PAGES = 30

_VISITS_A_DAY = 0.15
_NEW_USERS = 0.3
_SPEND_SD = 1.5  # of an order's logarithm
_LASTING_SHARE = 1 / 3  # of that variance, which belongs to the user


@dataclass(frozen=True)
class Visits:
    users: int
    user: Array
    time: Array
    page: Array
    amount: Array  # zero without an order

    def before(self, time: float, users: int) -> "Visits":
        """Those earlier than `time`, when the first `users` have entered."""
        kept = np.flatnonzero((self.time < time) & (self.user < users))
        return Visits(users, self.user[kept], self.time[kept], self.page[kept], self.amount[kept])

    @cached_property
    def count(self) -> Array:
        return np.bincount(self.user, minlength=self.users).astype(float)

    @cached_property
    def orders(self) -> Array:
        return np.bincount(self.user, self.amount > 0, self.users)

    @cached_property
    def spend(self) -> Array:
        return np.bincount(self.user, self.amount, self.users)

    @cached_property
    def pages(self) -> Array:
        seen = np.zeros((PAGES, self.users), bool)
        seen[self.page, self.user] = True
        distinct: Array = seen.sum(0, dtype=float)
        return distinct


@dataclass(frozen=True)
class Population:
    """Users are numbered in order of entry, so those enrolled at any look are the first ones."""

    entry: Array  # the first visit, which is the exposure
    during: Visits
    history: Visits

    def enrolled(self, day: float) -> int:
        return int(np.searchsorted(self.entry, day * DAY))

    def treated(self, is_treated: Array, lift: float) -> "Population":
        """The treatment multiplies every order by 1 + lift."""
        amount = self.during.amount * np.where(is_treated[self.during.user], 1 + lift, 1)
        return replace(self, during=replace(self.during, amount=amount))


def draw(rng: Generator, users: int, buy_chance: float) -> Population:
    """Each user keeps a rate of visits, a chance to buy in a visit (on average `buy_chance`) and a size of basket."""
    expected = rng.exponential(_VISITS_A_DAY * DAYS, users)
    counts = 1 + rng.poisson(expected)
    times = rng.integers(0, DAYS * DAY, counts.sum())
    entry = np.minimum.reduceat(times, np.cumsum(counts) - counts)
    order = np.argsort(entry)
    rank = np.empty(users, int)
    rank[order] = np.arange(users)

    keenness = rng.exponential(buy_chance, users)
    basket = rng.lognormal(3, _SPEND_SD * np.sqrt(_LASTING_SHARE), users)

    def visits(user: Array, time: Array) -> Visits:
        buys = np.flatnonzero(rng.random(user.size) < keenness[user])
        amount = np.zeros(user.size)
        amount[buys] = basket[user[buys]] * rng.lognormal(0, _SPEND_SD * np.sqrt(1 - _LASTING_SHARE), buys.size)
        return Visits(users, user, time, rng.integers(0, PAGES, user.size), amount)

    earlier = np.repeat(rank, rng.poisson(expected * (rng.random(users) >= _NEW_USERS)))
    history = visits(earlier, rng.integers(-DAYS * DAY, 0, earlier.size))
    return Population(entry[order], visits(np.repeat(rank, counts), times), history)
