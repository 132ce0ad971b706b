"""Faults in who gets which variant, and in how that is logged."""

from typing import ClassVar

import numpy as np

from twyman.simulate.faults.base import FEWER_UNITS, Fault
from twyman.simulate.shop import NO_ARM, Users, Visits


class LostRedirect(Fault):
    story = "The treatment is served through a redirect, and on some phones the exposure is never logged."
    measure = "{} of the treatment's phone users are lost"
    usual_size, largest_size = 0.15, 0.5

    def serve(self, users: Users, visits: Visits) -> None:
        # Casual users are lost most, so those who remain make the treatment look better than it is.
        lost = self._some((users.arm > 0) & users.on("mobile"), 2 * self.size * np.exp(-users.activity))
        visits.logs_exposure &= ~lost[visits.user]


class BalancedCache(Fault):
    story = (
        "A cached page puts some tablets in the treatment, and a balancer evens the totals by sending others to the "
        "control."
    )
    measure = "{} of the control's tablets change arm"
    usual_size = 0.1

    def assign(self, users: Users) -> None:
        cached = np.flatnonzero(self._some((users.arm == 0) & users.on("tablet"), self.size))
        others = self.rng.permutation(np.flatnonzero((users.arm == 1) & ~users.on("tablet")))[: cached.size]
        users.arm[cached], users.arm[others] = 1, 0


class CarriedOver(Fault):
    story = "The test reuses the split of an earlier one, whose treatment sent coupons that are still being spent."
    measure = "the treatment's users already order {} more"
    usual_size = 0.25

    def serve(self, users: Users, visits: Visits) -> None:
        visits.cart_chance[visits.arm > 0] *= 1 + self.size


class TwoDevices(Fault):
    story = "Variants are assigned by browser, and many people shop on two devices, so some see both."
    measure = "{} of people have two devices"
    usual_size = 0.12
    defaults: ClassVar = {"lift": 0.1, "units": FEWER_UNITS}

    def assign(self, users: Users) -> None:
        users.pair_up(self.size)


class NewSalt(Fault):
    story = "Halfway through, a release changes the salt on some servers, and their users are split afresh."
    measure = "{} of users are split afresh"
    usual_size = 0.15
    defaults: ClassVar = {"units": FEWER_UNITS}

    def serve(self, users: Users, visits: Visits) -> None:
        moved = self._some(~users.is_crawler, self.size)[visits.user] & (visits.time > visits.time[-1] // 2)
        visits.arm[moved] = self.rng.permutation(users.arm)[visits.user[moved]]


class BlockedConfiguration(Fault):
    story = "An ad blocker stops the configuration from loading, so its users get the old page and log 'fallback'."
    measure = "{} of users get no variant"
    usual_size = 0.03
    defaults: ClassVar = {"units": FEWER_UNITS}

    def assign(self, users: Users) -> None:
        users.arm[self._some(~users.is_crawler, self.size)] = NO_ARM


class SmallSlice(Fault):
    story = "The test was sized for all of the traffic, and then run on a slice of it."
    measure = "{} of users are left out of the test"
    usual_size, largest_size = 0.85, 0.99
    defaults: ClassVar = {"lift": 0.1, "units": FEWER_UNITS}

    def serve(self, users: Users, visits: Visits) -> None:
        outside = (self.rng.random(users.arm.size) < self.size)[visits.user]
        visits.arm[outside] = NO_ARM
        visits.logs_exposure &= ~outside
