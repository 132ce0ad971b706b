"""Metrics that are measured correctly, and mislead."""

from typing import ClassVar

import numpy as np

from twyman.simulate.events import Events, joined, of_kind
from twyman.simulate.faults.base import FEWER_UNITS, Fault
from twyman.simulate.plan import Changes
from twyman.simulate.shop import SECOND, Users, Visits

_CACHED_LOAD = 0.1  # of the first load's time
_IGNORED_PROMOS = 1.5  # a visit
_NEW_VIEWS_WORTH = 0.12  # as a source of clicks, against the old views
_PALLET = 1500.0
_COST_OF_DELAY = 0.8  # the share of carts lost, for each share that pages slow by


class NewTab(Fault):
    story = (
        "The treatment opens links in a new tab, so nobody goes back. The quick reloads from the cache vanish, and "
        "pages seem slower."
    )
    measure = "{} of the control's pages are reloaded from the cache"
    usual_size = 0.1
    defaults: ClassVar = {"units": FEWER_UNITS}

    def happen(self, visits: Visits, events: Events) -> Events:
        pages = events[self._some(events.are("page_view") & ~visits.treated[events.visit], self.size)]
        reloads = of_kind("page_view", pages.visit, pages.time + 20 * SECOND, (pages.value * _CACHED_LOAD).round())
        return joined(events, reloads)


class HigherOnThePage(Fault):
    story = "The promotion moves up the page. Far more people see it and a few more click, so click-through falls."
    measure = "the promotion is seen {} more often"
    usual_size, largest_size = 0.85, 4.0
    defaults: ClassVar = {"units": FEWER_UNITS}
    spec = Changes(
        metrics={
            "promo_views": """{kind: count, where: "event = 'promo_view'"}""",
            "click_through": "{kind: ratio, numerator: promo_clicks, denominator: promo_views}",
        },
        questions={"oec": "[click_through]"},
    )

    def serve(self, users: Users, visits: Visits) -> None:
        clicks, more = visits.rates["promo_click"], self.size * visits.treated
        views = (clicks + _IGNORED_PROMOS) * (1 + more)
        clicks *= 1 + more * _NEW_VIEWS_WORTH
        visits.rates["promo_view"] = views - clicks * visits.lifted  # each click brings its own view

    def happen(self, visits: Visits, events: Events) -> Events:
        clicks = events[events.are("promo_click")]
        return joined(of_kind("promo_view", clicks.visit, clicks.time), events)


class BulkBuyers(Fault):
    story = "The new cart has no limit on quantity, and the few biggest spenders, who are resellers, add a pallet."
    measure = "{} of users are resellers"
    usual_size, largest_size = 0.002, 0.02
    spec = Changes(questions={"oec": "[revenue]"})

    def happen(self, visits: Visits, events: Events) -> Events:
        rows = np.flatnonzero(events.are("purchase") & visits.during[events.visit])
        buyer = visits.user[events.visit[rows]]
        spend = np.bincount(buyer, events.value[rows], visits.user.max() + 1)
        resellers = np.argsort(-spend)[: round(self.size * spend.size)]
        buyers, first = np.unique(buyer, return_index=True)
        orders = rows[first[np.isin(buyers, resellers)]]
        orders = orders[visits.treated[events.visit[orders]]]
        events.value[orders] += (_PALLET * self.rng.lognormal(0, 0.2, orders.size)).round()
        return events


class EmptyCarts(Fault):
    story = "The treatment shows the price only in the cart. More people fill one, and no more of them pay."
    measure = "carts rise by {}"
    usual_size = 0.15

    def serve(self, users: Users, visits: Visits) -> None:
        visits.cart_chance[visits.treated] *= 1 + self.size
        visits.checkout_chance[visits.treated] /= 1 + self.size


class ShiftedClicks(Fault):
    story = "A larger promotion wins clicks, and takes every one of them from the other links."
    measure = "clicks on the promotion rise by {}"
    usual_size = 0.2
    defaults: ClassVar = {"units": FEWER_UNITS}
    spec = Changes(questions={"oec": "[promo_clicks]"})

    def serve(self, users: Users, visits: Visits) -> None:
        taken = self.size * visits.treated * visits.rates["promo_click"]
        visits.rates["promo_click"] += taken
        visits.rates["link_click"] -= taken


class HeavyScript(Fault):
    story = "The treatment loads a heavy script. Its pages are slower, and the wait costs orders."
    measure = "pages are {} slower"
    usual_size = 0.08
    defaults: ClassVar = {"units": FEWER_UNITS}

    def serve(self, users: Users, visits: Visits) -> None:
        visits.load_ms[visits.treated] *= 1 + self.size
        visits.cart_chance[visits.treated] *= 1 - _COST_OF_DELAY * self.size
