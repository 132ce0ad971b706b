"""A classical test, which informs and never changes a verdict."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["permutation", "randomisation", "welch_f", "chi_square"]


@dataclass(frozen=True, slots=True)
class Null:
    """What the statistic came to when the variants were dealt again."""

    draws: int
    is_exact: bool  # the draws are every possible arrangement
    dealt: int  # how many things each draw placed
    noun: str  # what those are: unit, cluster, bucket, pair or block
    centres: tuple[float, ...]  # of a histogram, whose outer bins take all that lies beyond
    shares: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Test:
    metric: str
    kind: Kind
    variant: str | None = None  # against the control; None across all the variants
    statistic: float | None = None  # None too where the arms differ and nothing varies within them
    p_value: float | None = None  # two-sided, for one look, and with no correction for multiplicity
    freedom: tuple[float, ...] = ()
    null: Null | None = None
    unavailable: str | None = None  # why there is no p-value
