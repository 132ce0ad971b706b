"""Faults, each planted by its real mechanism and named after the check that should catch it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from twyman.simulate.shop import DEVICES, Traffic

_MOST_REDIRECT_LOSS = 0.3


@dataclass(frozen=True)
class Fault:
    story: str
    plant: Callable[[Generator, Traffic], Traffic]


def _lose_redirected_users(rng: Generator, traffic: Traffic) -> Traffic:
    """Casual users are lost most, so those who remain make the treatment look better than it is."""
    users = traffic.users
    redirected = (users.arm > 0) & (users.device == list(DEVICES).index("mobile"))
    lost = redirected & (rng.random(users.arm.size) < _MOST_REDIRECT_LOSS * np.exp(-users.activity))
    return replace(traffic, exposed=traffic.exposed[~lost[traffic.visits.user[traffic.exposed]]])


FAULTS: dict[str, Fault] = {
    "srm": Fault(
        "The treatment is served through a redirect, and on some phones the exposure is never logged.",
        _lose_redirected_users,
    ),
}
