"""What to simulate."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from twyman.errors import InputError, suggest
from twyman.simulate.faults import FAULTS, Fault
from twyman.simulate.shop import MAX_LIFT
from twyman.spec.experiment import MAX_VARIANTS
from twyman.wording import setting
from twyman_sdk.hashing import BUCKETS, boundaries

# The logs are built in memory.
MAX_UNITS = 2_000_000
MAX_DAYS = 56


@dataclass(frozen=True)
class Scenario:
    units: int = 50_000
    lift: float = 0.0  # of each treatment on orders, relative: 0.1 is +10%
    seed: int = 0
    days: int = 14
    weights: tuple[float, ...] = (50, 50)  # the control's first
    fault: str | None = None  # a key of FAULTS
    size: float = 1.0  # of the fault, as a multiple of its usual size. At 0 only its spec remains
    concurrent: bool = False  # another experiment runs on the same users
    sequential: bool = False  # the spec has a `duration`

    @classmethod
    def of(cls, fault: str | None = None, **options: Any) -> Self:
        """With the fault's own defaults for the options that are None or left out."""
        given = {name: value for name, value in options.items() if value is not None}
        return cls(fault=fault, **FAULTS.get(fault or "", Fault).defaults | given)

    def __post_init__(self) -> None:
        if problems := [*self._size_problems(), *self._weight_problems(), *self._fault_problems()]:
            raise InputError("\n".join(problems))

    def planted(self) -> Fault:
        """With a stream of its own, so that the shop is the same with the fault and without."""
        rng = np.random.default_rng([self.seed, 1])
        return FAULTS[self.fault](rng, FAULTS[self.fault].usual_size * self.size) if self.fault else Fault(rng, 0)

    @property
    def variants(self) -> dict[str, float]:
        count = len(self.weights)
        treatments = ["treatment"] if count == 2 else [f"treatment_{n}" for n in range(1, count)]
        return dict(zip(["control", *treatments], self.weights, strict=True))

    def _size_problems(self) -> Iterator[str]:
        for name, value, least, most in [
            ("--units", self.units, 2, MAX_UNITS),
            ("--seed", self.seed, 0, 2**64 - 1),
            ("--days", self.days, 1, MAX_DAYS),
        ]:
            if not (isinstance(value, Integral) and least <= value <= most):
                yield f"{name}: {value} cannot be simulated. Use a whole number from {least} to {most:,}."
        if not -1 <= self.lift <= MAX_LIFT:
            yield f"--lift: {self.lift:.0%} cannot be simulated. Use a lift from -100% to {MAX_LIFT:.0%}."

    def _fault_problems(self) -> Iterator[str]:
        if self.fault is None:
            if self.size != 1:
                yield "--size scales a fault, and none is named. Add --fault NAME."
        elif self.fault not in FAULTS:
            yield f"--fault: there is no fault '{self.fault}'. {suggest(self.fault, FAULTS)} --faults lists them all."
        elif not 0 <= self.size <= FAULTS[self.fault].largest_multiple():
            yield (
                f"--size: {setting(self.size)} cannot be simulated. At 100%, {FAULTS[self.fault].size_words()}. "
                f"Use a size from 0% to {setting(FAULTS[self.fault].largest_multiple())}."
            )

    def _weight_problems(self) -> Iterator[str]:
        try:
            ends = boundaries(self.weights)
        except ValueError:
            ends = []
        if not 2 <= len(ends) <= MAX_VARIANTS or len({0, *ends}) <= len(ends):
            yield (
                f"weights: {self.weights} cannot be simulated. Give 2 to {MAX_VARIANTS} weights, the control's "
                f"first, each at least {1 / BUCKETS:.2%} of their sum."
            )
