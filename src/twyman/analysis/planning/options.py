"""What a user can say about a plan, checked so that an impossible one is refused by name."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from twyman.analysis.planning.answer import Rules
from twyman.errors import InputError
from twyman.spec.designs.bandit import Bandit
from twyman.spec.designs.groups import Pairs
from twyman.spec.experiment import MAX_VARIANTS, Experiment
from twyman.spec.values import parse_lift, parse_share
from twyman.stats.power import DEFAULT_POWER
from twyman.wording import setting

MOST_UNITS = 10**15  # a double still counts these exactly
MOST_WEEKS = 520
SMALLEST_SHARE = 1e-9

Figure = str | float
Weights = str | Sequence[Figure] | Mapping[str, Figure]

_T = TypeVar("_T")


def figure(flag: str, value: object) -> float:
    """A finite number, perhaps with a percent sign or with separators of thousands."""
    text = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        text = text.replace(",", "")
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{flag}: '{value}' is not a number. Write it in digits, with a point for decimals.")
    return number


def whole(flag: str, value: object, least: int = 1, most: int = MOST_UNITS) -> int:
    number = figure(flag, value)
    if "%" in str(value) or not number.is_integer() or not least <= number <= most:
        raise InputError(f"{flag}: '{value}' cannot be used. Give a whole number from {least} to {most:,}.")
    return int(number)


def shares(weights: Weights) -> tuple[float, ...]:
    """`90,10`, `90/10` or `A=90,B=10` as shares that sum to 1."""
    if isinstance(weights, str):
        weights = [item.rpartition("=")[2] for item in re.split("[,/:]" if "=" not in weights else ",", weights)]
    items = weights.values() if isinstance(weights, Mapping) else weights
    sizes = [figure("--weights", str(item).strip().removesuffix("%")) for item in items]
    if not 2 <= len(sizes) <= MAX_VARIANTS:
        raise InputError(f"--weights: give 2 to {MAX_VARIANTS} weights, one for each variant, as in 90,10.")
    if min(sizes) <= 0 or min(sizes) / sum(sizes) < SMALLEST_SHARE:
        raise InputError(
            f"--weights: a variant with a weight of {min(sizes):g} gets no units. Give each a weight above zero, "
            "as in 90,10, or leave it out."
        )
    return tuple(size / sum(sizes) for size in sizes)


def parsed(flag: str, parse: Callable[[object], _T], value: object) -> _T:
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"{flag}: {error}.") from None


@dataclass(frozen=True)
class Options:
    """As the user wrote them. Each is the option of the same name in `twyman plan`."""

    baseline: Figure | None = None
    sd: Figure | None = None
    skewness: Figure | None = None
    mde: Figure | None = None
    units: Figure | None = None
    weeks: Figure | None = None
    daily_units: Figure | None = None
    weights: Weights | None = None
    power: Figure | None = None
    alpha: Figure | None = None
    sides: int | None = None
    fixed: bool = False
    cluster_size: Figure | None = None
    icc: Figure | None = None
    size_variation: Figure | None = None

    @property
    def lift(self) -> float | None:
        lift = None if self.mde is None else parsed("--mde", parse_lift, self.mde)
        if lift == 0:
            raise InputError("--mde: no size can detect an effect of zero. Give the smallest lift worth finding.")
        return lift

    @property
    def planned_weeks(self) -> int | None:
        return None if self.weeks is None else whole("--weeks", self.weeks, most=MOST_WEEKS)

    def rules(self, plan: Experiment | None = None) -> Rules:
        """What is not given comes from the experiment, or else is the default."""
        alpha, sides = (plan.alpha, plan.sides) if plan else (0.05, 2)
        alpha = alpha if self.alpha is None else parsed("--alpha", parse_share, self.alpha)
        power = DEFAULT_POWER if self.power is None else parsed("--power", parse_share, self.power)
        if not 1e-12 <= alpha < 0.5:
            raise InputError(f"--alpha: {setting(alpha)} cannot be used. Give a rate above 0 and under 50%, like 5%.")
        if power <= alpha:
            raise InputError(
                f"--power: {setting(power)} is no more than alpha ({setting(alpha)}), which chance alone gives. "
                "Ask for more, such as 80%."
            )
        if power >= 1:
            raise InputError(f"--power: no size reaches {setting(power)}. Ask for under 100%, such as 80% or 90%.")
        if self.sides not in (None, 1, 2):
            raise InputError(f"--sides: '{self.sides}' cannot be used. Give 1 or 2.")
        planned = [weight for weight in plan.weights[-1] if weight] if plan else [1.0, 1.0]
        split = shares(planned if self.weights is None else self.weights)
        floor = plan.design.least_share(len(plan.variants)) if plan and isinstance(plan.design, Bandit) else None
        if floor and floor * len(split) >= 1:
            raise InputError(f"--weights: {len(split)} variants cannot each keep the bandit's floor. Give fewer.")
        looks_daily = not (self.fixed or (plan and isinstance(plan.design, Pairs)))
        return Rules(split, alpha, self.sides or sides, power, looks_daily, len(plan.oec) if plan else 1, floor)

    def refuse(self, names: Sequence[str], why: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} {why}")
