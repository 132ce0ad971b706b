"""The looks of a sequential analysis. They come from the data's own times, never from when someone looked."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from twyman.analysis.measured import Measured

DAILY_LOOKS = 120  # later ones are weekly, which bounds the work of a very long test


@dataclass(frozen=True)
class Look:
    day: float  # since the start
    units: int  # in all variants
    measure: Callable[[], Iterable[Measured]]  # the decision metrics before `day`; not called at the cut-off
    is_due: bool = True  # False while rows may still be on their way


@dataclass(frozen=True)
class Schedule:
    day: float  # of the cut-off. If no look is at this day, the harm alarm takes one more
    looks: Sequence[Look]
    has_ended: bool = False


def look_days(day: float, planned_days: float | None, *, has_ended: bool) -> list[float]:
    """Each completed day, the planned end once it is reached, and the real end."""
    whole = [float(each) for each in range(1, math.floor(day) + 1) if each <= DAILY_LOOKS or each % 7 == 0]
    planned = [planned_days] if planned_days is not None and planned_days <= day else []
    return sorted({*whole, *planned, *[day] * has_ended})
