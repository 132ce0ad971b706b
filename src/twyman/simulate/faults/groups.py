"""Effects that differ between groups of users, and groups that the treatment itself makes."""

from typing import ClassVar

import numpy as np

from twyman.simulate.events import running_totals
from twyman.simulate.faults.base import FEWER_UNITS, Fault
from twyman.simulate.plan import Changes
from twyman.simulate.shop import Users, Visits

_GOLD_POINTS = 6  # a visit earns one, on average
_KEEN_ACTIVITY = 4.5  # about one user in a hundred
_KEEN_PAGES = 12
_SEARCH_CHANCE = 0.15  # a visit's


class BrokenOnTablets(Fault):
    story = "The new cart is better, except on tablets, where its button is off the screen."
    measure = "orders on tablets fall by {}"
    usual_size = 0.35
    defaults: ClassVar = {"lift": 0.15}

    def serve(self, users: Users, visits: Visits) -> None:
        visits.effect[users.on("tablet")[visits.user]] = 1 - self.size


class BonusPoints(Fault):
    story = (
        "The treatment gives bonus loyalty points, which move users up to the gold tier. The tier is logged at each "
        "exposure, and is a segment."
    )
    measure = "the treatment earns {} more points"
    usual_size = 0.4
    defaults: ClassVar = {"units": FEWER_UNITS}
    spec = Changes(questions={"segments": "[country, device, tier]"})

    def serve(self, users: Users, visits: Visits) -> None:
        earned = self.rng.exponential(1, visits.user.size) * (1 + self.size * visits.treated)
        on_arrival = running_totals(visits.user, earned) - earned
        visits.attributes["tier"] = np.where(on_arrival >= _GOLD_POINTS, "gold", "basic")


class KeenUsers(Fault):
    story = "A better page keeps the keenest users browsing, until the rule against bots takes them for bots."
    measure = "the keenest users view {} more pages"
    usual_size = 0.4
    spec = Changes(settings="bots:\n  rate: {events: 25, per: 1h}   # a user with more events than this is left out")

    def serve(self, users: Users, visits: Visits) -> None:
        keen = (users.activity > _KEEN_ACTIVITY)[visits.user]
        visits.more_pages[keen] = _KEEN_PAGES * (1 + self.size * visits.treated[keen])


class CoveredButton(Fault):
    story = "Another experiment adds a banner about free shipping. In the new cart, it covers the button to pay."
    measure = "users in both treatments order {} less"
    usual_size = 0.25
    defaults: ClassVar = {"lift": 0.15}
    needs_neighbour = True

    def serve(self, users: Users, visits: Visits) -> None:
        visits.checkout_chance[visits.treated & (users.neighbour_arm[visits.user] > 0)] *= 1 - self.size


class LeakyTrigger(Fault):
    story = "The change is meant for the search page, so only searchers are analysed. It also shows on other pages."
    measure = "users who have not searched order {} more"
    usual_size = 0.2
    defaults: ClassVar = {"lift": 0.15}
    spec = Changes(questions={"trigger": """{where: "event = 'search'"}""", "mde": "15%"})

    def serve(self, users: Users, visits: Visits) -> None:
        searches = self.rng.random(visits.user.size) < _SEARCH_CHANCE
        visits.openers["search"] = searches
        visits.effect[visits.time < visits.first(searches & visits.during)] = 1 + self.size
