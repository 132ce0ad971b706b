"""What the sequential experiments should find, from one very large population."""

import math

import numpy as np
from numpy.random import Generator

from calibration import population, shortcut
from calibration.metrics import clipped
from calibration.population import DAY, DAYS
from twyman.stats import power
from twyman.stats.moments import Array

_LIFTS = np.linspace(-0.9, 1.5, 25)


class Truth:
    def __init__(self, rng: Generator, users: int, buy_chance: float) -> None:
        self._everyone = everyone = population.draw(rng, users, buy_chance)
        self._is_treated = rng.random(users) < 0.5
        spends = (everyone.during.before(day * DAY, users).spend for day in range(1, DAYS + 1))
        self._lifts = [_capped_lifts(spend[spend > 0]) for spend in spends]

    def lift(self, order_lift: float, day: float) -> float:
        """The lift in capped spend up to this day, which is what Twyman estimates. The cap makes it the smaller."""
        return float(np.interp(order_lift, _LIFTS, self._lifts[round(day) - 1]))

    def planned_users(self, order_lift: float, *, sequential: bool) -> int:
        """What Twyman's planning asks for, given the true variance."""
        treated = self._everyone.treated(self._is_treated, order_lift)
        found = shortcut.comparison(treated, "spend", self._is_treated[None]).adjusted
        design = power.Design(found.se.item() ** 2 * self._is_treated.size / 4, sequential=sequential)
        effect = found.control.item() * self.lift(order_lift, DAYS)
        return math.ceil(power.units_needed(design, effect, power.DEFAULT_POWER))


def _capped_lifts(spend: Array) -> list[float]:
    """Every user is put in both arms, so there is no noise from a split."""
    totals = (clipped(np.stack([spend, spend * (1 + lift)])).sum(1) for lift in _LIFTS)
    return [treatment / control - 1 for control, treatment in totals]
