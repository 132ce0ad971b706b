"""What happens in each visit, and which of it reaches the log."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator

from twyman.simulate.shop import SECOND, STEP, Flags, Floats, Integers, Users, Visits

_SERVER_KINDS = ("add_to_cart", "purchase")  # the server loses nothing, and numbers nothing
KINDS = (*_SERVER_KINDS, "page_view", "thank_you", "promo_view", "promo_click", "link_click", "search", "cookie_reset")


@dataclass
class Events:
    visit: Integers
    time: Integers
    kind: Integers  # an index into KINDS
    value: Floats  # a page's load time, or a purchase's amount

    def are(self, *kinds: str) -> Flags:
        return np.isin(self.kind, [KINDS.index(each) for each in kinds])

    def __getitem__(self, rows: Integers | Flags) -> "Events":
        return Events(self.visit[rows], self.time[rows], self.kind[rows], self.value[rows])


def joined(*parts: Events) -> Events:
    return Events(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Events)))


def of_kind(kind: str, visit: Integers, time: Integers, value: Floats | None = None) -> Events:
    return Events(visit, time, np.full(visit.size, KINDS.index(kind)), np.zeros(visit.size) if value is None else value)


def draw_events(rng: Generator, users: Users, visits: Visits) -> Events:
    def at_step(step: int, kind: str, visit: Integers, value: Floats | None = None) -> Events:
        return of_kind(kind, visit, visits.time[visit] + step * STEP + rng.integers(0, STEP, visit.size), value)

    every = np.arange(visits.user.size)
    pages = np.repeat(every, 1 + rng.poisson(visits.more_pages))
    load_ms = visits.load_ms[pages] * rng.lognormal(0, 0.4, pages.size)
    carts = np.flatnonzero(rng.random(every.size) < visits.cart_chance * visits.lifted)
    paid = carts[rng.random(carts.size) < visits.checkout_chance[carts]]
    amount = users.basket[visits.user[paid]] * rng.lognormal(0, 0.7, paid.size)
    purchases = at_step(2, "purchase", paid, amount.round(2))
    rates = visits.rates | {"promo_click": visits.rates["promo_click"] * visits.lifted}
    return joined(
        *(of_kind(kind, every[chosen], visits.time[chosen]) for kind, chosen in visits.openers.items()),
        at_step(0, "page_view", pages, load_ms.round()),
        *(at_step(0, kind, np.repeat(every, rng.poisson(rate))) for kind, rate in rates.items()),
        at_step(1, "add_to_cart", carts),
        purchases,
        of_kind("thank_you", paid, purchases.time + SECOND),
    )


def deliver(rng: Generator, visits: Visits, events: Events) -> tuple[Events, Integers]:
    """Those that arrive, in order of time, each with the number that its client gave it, or 0 for the server's."""
    events = events[events.time.argsort(kind="stable")]
    from_client = ~events.are(*_SERVER_KINDS)
    sequence = running_totals(visits.user[events.visit], from_client).astype(np.int64) * from_client
    arrives = ~from_client | (rng.random(from_client.size) >= visits.loss[events.visit])
    return events[arrives], sequence[arrives]


def running_totals(user: Integers, values: Floats | Flags) -> Floats:
    """The sum of each user's values up to and including each row."""
    order = (user * user.size + np.arange(user.size)).argsort()  # stable, and faster than asking for that
    by_user = np.bincount(user, values)
    totals = np.empty(user.size)
    totals[order] = values[order].cumsum()
    return np.asarray(totals - (by_user.cumsum() - by_user)[user])
