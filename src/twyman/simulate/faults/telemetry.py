"""Faults in how events are logged."""

from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twyman.simulate.events import Events, joined
from twyman.simulate.faults.base import FEWER_UNITS, Fault
from twyman.simulate.plan import Changes
from twyman.simulate.shop import Flags, Users, Visits


class LostBeacons(Fault):
    story = "The treatment leaves each page sooner, before the browser has sent all of its events."
    measure = "the treatment loses a further {} of the browser's events"
    usual_size, largest_size = 0.03, 0.9
    defaults: ClassVar = {"units": FEWER_UNITS}

    def serve(self, users: Users, visits: Visits) -> None:
        visits.loss[visits.treated] += self.size


class ClobberedCookies(Fault):
    story = "The treatment writes a large cookie, which makes some browsers drop the shop's other cookies."
    measure = "cookie resets rise by {}"
    usual_size = 0.2

    def serve(self, users: Users, visits: Visits) -> None:
        visits.rates["cookie_reset"][visits.treated] *= 1 + self.size


class LoggedTwice(Fault):
    story = "The new cart changes nothing, but it reports most purchases twice."
    measure = "{} of the treatment's purchases are logged twice"
    usual_size = 0.7
    defaults: ClassVar = {"units": FEWER_UNITS}
    # With books or a twin to compare, those checks would find it first.
    spec = Changes(
        metrics={"revenue": """{kind: sum, value: amount, where: "event = 'purchase'"}""", "thank_yous": None},
        questions={"oec": "[revenue]", "mde": "15%", "plausible": "20%"},
    )

    def log(self, visits: Visits, events: Events) -> Events:
        return joined(events, events[self._some(events.are("purchase") & visits.treated[events.visit], self.size)])


class UnloggedWallet(Fault):
    story = "Purchases through a wallet app are paid, and never reach the event log, in either variant."
    measure = "{} of purchases are not logged"
    usual_size = 0.07
    defaults: ClassVar = {"units": FEWER_UNITS}

    def log(self, visits: Visits, events: Events) -> Events:
        by_wallet = self.rng.random(visits.user.size) < self.size
        return events[~(events.are("purchase", "thank_you") & by_wallet[events.visit])]


class UpperCaseIds(Fault):
    story = "One of the servers that collect events writes the users' ids in upper case."
    measure = "{} of events have such an id"
    usual_size = 0.04
    defaults: ClassVar = {"units": FEWER_UNITS}

    def export(self, events: pa.Table) -> pa.Table:
        rows = self._some(np.ones(len(events), bool), self.size)
        return _replaced(events, "user_id", rows, pc.utf8_upper(events["user_id"]))


class MissingClock(Fault):
    story = "A release of the tracking script sometimes sends an event with no time."
    measure = "{} of the browser's events have no time"
    usual_size = 0.03
    defaults: ClassVar = {"units": FEWER_UNITS}

    def export(self, events: pa.Table) -> pa.Table:
        return _replaced(events, "timestamp", self._some(events["sequence"].is_valid().to_numpy(), self.size), None)


def _replaced(table: pa.Table, name: str, rows: Flags, values: pa.ChunkedArray | None) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pc.if_else(rows, values, table[name]))
