"""Sample size, detectable effect and power of the two-sample t-test. Effects are absolute; units count every arm."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import nctdtr, ndtr, ndtri, stdtrit

DEFAULT_POWER = 0.8
SEQUENTIAL_COST = 1.10  # the units that daily looks with futility advice need, against a single look
FEWEST_UNITS_PER_ARM = 2  # a variance needs two

_TOLERANCE = 1e-12
_LARGEST_EXACT_SHIFT = 1e3  # the noncentral t's series grows with the shift


@dataclass(frozen=True)
class Design:
    """One treatment against the control. The shares are of all units, so other arms make them sum to under 1."""

    variance: float  # per unit
    control_share: float = 0.5
    treatment_share: float = 0.5
    alpha: float = 0.05  # over all the sides tested
    sides: int = 2
    sequential: bool = False
    freedom: float | None = None  # where it is not that of two independent samples

    @property
    def fewest_units(self) -> float:
        return self.cost * FEWEST_UNITS_PER_ARM / min(self.control_share, self.treatment_share)

    @property
    def cost(self) -> float:
        return SEQUENTIAL_COST if self.sequential else 1.0


def power_at(design: Design, effect: float, units: float) -> float:
    """The chance of a significant result, on either side if two are tested. NaN with too few units or no variance."""
    if not (units >= design.fewest_units and design.variance > 0):
        return math.nan
    control, treatment = (units / design.cost * share for share in (design.control_share, design.treatment_share))
    freedom = design.freedom or control + treatment - 2
    shift = abs(effect) / math.sqrt(design.variance * (1 / control + 1 / treatment))
    critical = -float(stdtrit(freedom, design.alpha / design.sides))
    wrong_side = _chance_above(critical, -shift, freedom) if design.sides == 2 else 0
    return min(_chance_above(critical, shift, freedom) + wrong_side, 1.0)


def units_needed(design: Design, effect: float, power: float) -> float:
    """Not rounded. Infinite if no number of units is enough."""
    if effect == 0:
        return math.inf
    return _least_reaching(
        power, lambda units: power_at(design, effect, units), design.fewest_units, design.fewest_units
    )


def detectable_effect(design: Design, units: float, power: float) -> float:
    """The smallest effect, as a positive number, that has this power. NaN where `power_at` is."""
    return _least_reaching(power, lambda effect: power_at(design, effect, units), 0, math.sqrt(abs(design.variance)))


def detectable_at(se: float, tail: float, *, sequential: bool) -> float:
    """The effect that a large test with this error finds with the default power. `tail` is alpha on one side."""
    return se * float(ndtri(DEFAULT_POWER) - ndtri(tail)) * math.sqrt(SEQUENTIAL_COST if sequential else 1)


def split_cost(control_share: float, treatment_share: float, arms: int = 2) -> float:
    """How many times the units of an equal split between `arms` arms this comparison needs."""
    return (1 / control_share + 1 / treatment_share) / (2 * arms)


def _chance_above(critical: float, shift: float, freedom: float) -> float:
    exact = float(nctdtr(freedom, -shift, -critical)) if abs(shift) < _LARGEST_EXACT_SHIFT else math.nan
    if math.isnan(exact):  # SciPy gives up far out in the tails, where the normal approximation is enough
        return float(ndtr((shift - critical) / math.sqrt(1 + critical**2 / (2 * freedom))))
    return exact


def _least_reaching(target: float, rising: Callable[[float], float], least: float, guess: float) -> float:
    """The least value from `least` upwards at which the function reaches the target, by doubling and bisection."""
    at_least = rising(least)
    if math.isnan(at_least + target):
        return math.nan
    if at_least >= target:
        return least
    if target >= 1:
        return math.inf
    low, high = least, guess
    while math.isfinite(2 * high) and rising(high) < target:
        low, high = high, 2 * high
    while high - low > _TOLERANCE * high:
        middle = low + (high - low) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return high
