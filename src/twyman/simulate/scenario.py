"""What to simulate."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

from twyman.errors import InputError, suggest
from twyman.simulate.faults import FAULTS
from twyman.simulate.shop import MAX_LIFT
from twyman.spec.experiment import MAX_VARIANTS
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

    def __post_init__(self) -> None:
        if problems := [*self._size_problems(), *self._weight_problems()]:
            raise InputError("\n".join(problems))
        if self.fault is not None and self.fault not in FAULTS:
            raise InputError(f"--fault: there is no fault '{self.fault}'. {suggest(self.fault, FAULTS)}")

    @property
    def variants(self) -> dict[str, float]:
        count = len(self.weights)
        treatments = ["treatment"] if count == 2 else [f"treatment_{n}" for n in range(1, count)]
        return dict(zip(["control", *treatments], self.weights, strict=True))

    def _size_problems(self) -> Iterator[str]:
        for name, value, least, most in [
            ("--units", self.units, 2, MAX_UNITS),
            ("--seed", self.seed, 0, 2**64 - 1),
            ("days", self.days, 1, MAX_DAYS),
        ]:
            if not (isinstance(value, Integral) and least <= value <= most):
                yield f"{name}: {value} cannot be simulated. Use a whole number from {least} to {most:,}."
        if not -1 <= self.lift <= MAX_LIFT:
            yield f"--lift: {self.lift:.0%} cannot be simulated. Use a lift from -100% to {MAX_LIFT:.0%}."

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
