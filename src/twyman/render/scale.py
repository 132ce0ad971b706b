"""From values to places along one side of a drawn chart."""

import math
from dataclasses import dataclass
from typing import NamedTuple

_MOST_TICKS = 7


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low), 1)

    def ticks(self, steps: tuple[float, ...]) -> list[float]:
        least = (self.high - self.low) / _MOST_TICKS
        step = next((each for each in steps if each >= least), 10 ** math.ceil(math.log10(least)))
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]
