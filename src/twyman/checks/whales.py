"""Signs that the top of a metric's distribution differs between two arms, whatever the capped result says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from twyman.checks.effects import UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.stats import tails
from twyman.stats.balance import Sample, gap
from twyman.stats.contrast import contrast
from twyman.stats.inference import Comparison
from twyman.stats.means import arm_means, linearise
from twyman.stats.moments import Array, divide
from twyman.stats.shares import share_z
from twyman.wording import counted, number

LOPSIDED = 0.8  # the net share of the outlying units' weight that lies on one side
_WORTH_A_LOOK = 2  # what the cap removes, in standard errors; or the ratio of the arms' variances
_STEEPEST_TAIL = 50


@dataclass(frozen=True)
class Tail:
    """The units with the largest values of a metric, or of one side of a ratio, by falling size."""

    outcomes: Array  # by [unit, side]
    arms: Array


@dataclass(frozen=True)
class Largest(Request[Sequence[Tail]]):
    metric: str
    how_many: int = tails.MOST_APART + tails.SPACINGS + 1


@dataclass(frozen=True)
class Sign:
    told: str
    p_value: float
    share: float  # of the level, that this test may use
    direction: float  # in which these units pull the metric
    rest_z: float  # of the capped result, without their pull
    is_few: bool = False  # a handful that may be in one arm by chance, and so no evidence of an effect


class Top:
    """One metric in the control and one treatment."""

    def __init__(self, evidence: Evidence, name: str, moments: UnitMoments, compared: Comparison, column: int) -> None:
        """`compared` is of the capped metric, over [1, treatment, slice]."""
        self._evidence, self._name, self._moments, self._column = evidence, name, moments, column
        self._pair, at = [0, column + 1], (0, column, 0)
        self._arms = [evidence.census.arms[arm] for arm in self._pair]
        self._units = moments.raw.count[0, :, :, 0].sum(0)[self._pair]
        self.touched = moments.touched[0, :, :, 0].sum(0)[self._pair]
        self.z = 0.0 if compared.obstacle()[at] else float(compared.z[at])
        self.se, self._control = float(compared.adjusted.se[at]), float(compared.adjusted.control[at])
        self._is_plain = moments.raw.outcomes == 1
        self._capped = Sample.of(moments.capped, 0) if self._is_plain else Sample.of_ratio(moments.capped, 0, 1)
        unadjusted = contrast(arm_means(moments.capped.outcomes_only().take([0], 3)), compared.weights[..., :1])
        self._removed = float(compared.raw.difference[at] - unadjusted.difference[at])

    def signs(self) -> Iterator[Sign]:
        if not (self.se > 0 and math.isfinite(self._removed)):
            return
        yield from self._outlying()
        if self.touched.any() and not self._moments.clustered:  # one cluster can hold most of the largest units
            yield from self._uneven()

    def _outlying(self) -> Iterator[Sign]:
        # Enough outliers set the cap themselves, and then show only in the spread of their arm.
        low, high = sorted(divide(self._capped.second.sum(0)[self._pair], self._units))
        if abs(self._removed) < _WORTH_A_LOOK * self.se and (high <= _WORTH_A_LOOK * low or abs(self.z) < 1.5):
            return
        for side, tail in enumerate(self._evidence.ask(Largest(self._name)) or ()):
            own = np.isin(tail.arms, self._pair)
            sizes = np.abs(tail.outcomes[own, side])
            count, p = tails.apart(sizes)
            is_treated = tail.arms[own][:count] > 0
            pulls = self._influence(tail.outcomes[own][:count]) / np.where(is_treated, self._units[1], -self._units[0])
            if abs(pulls.sum()) <= LOPSIDED * np.abs(pulls).sum():
                continue
            treated = int(is_treated.sum())
            who = f"{counted(count, 'unit')} ({self._by_arm(count - treated, treated)})"
            where = "" if self._is_plain else f" in its {('numerator', 'denominator')[side]}"
            least, usual = map(number, sizes[count - 1 : count + 1])
            told = f"{who} {'has' if count == 1 else 'have at least'} {least}{where}, and no other has over {usual}"
            told += f"; {self._touches()}" if self.touched.any() else ""
            cap = (None if side else self._moments.cap) or sizes[count]
            rest_z = self._without(pulls * np.minimum(cap / sizes[:count], 1))
            p = float(self._evidence.p_value(-ndtri(max(p, 1e-300) / 2)))
            yield Sign(told, p, 1, float(pulls.sum()), rest_z, is_few=True)

    def _influence(self, outcomes: Array) -> Array:
        """What each of these units adds to its arm's figure, times the arm's size."""
        capped = self._moments.capped
        _, gradient = linearise(capped.overall_mean(1, 2)[0, 0, 0, 0, : capped.outcomes])
        # In a cluster's mean, each row adds one to the denominator.
        rows = np.ones((len(outcomes), capped.outcomes - outcomes.shape[1]))
        influence: Array = np.hstack([outcomes, rows]) @ gradient
        return influence

    def _without(self, pulls: Array) -> float:
        """The capped z-score, less what some units add to its difference and to its error."""
        errors = pulls / self.se
        return float((self.z - errors.sum()) / math.sqrt(max(1 - (errors**2).sum(), 0.25)))

    def _uneven(self) -> Iterator[Sign]:
        moments, column, cap = self._moments, self._column, self._moments.cap
        touched, shares = moments.touched[0, :, :, 0], self.touched / self._units
        if not (self._is_plain and cap):
            z = float(np.nan_to_num(share_z(touched[..., None], moments.raw.count[0, :, :, :1])[column, 0]))
            # A ratio's cap follows its parts, so a real change in their size touches more units and bends nothing.
            if abs(self._removed) >= _WORTH_A_LOOK * self.se:
                yield Sign(self._touches(), float(self._evidence.p_value(z)), 1, self._removed, self.z)
            return
        beyond = tails.excess(Sample.of(moments.raw, 0), self._capped, cap, touched)
        total = float((beyond.count * beyond.mean)[:, self._pair].sum())
        side = math.copysign(1, total)  # a cap also holds back large negative values
        rest_z = self.z - (side * cap - self._control) * float(shares[1] - shares[0]) / self.se
        explained = self._explained(rest_z, cap * self.touched.sum() / abs(total) if total else math.inf)
        excess = gap(beyond)
        counts_z = side * np.nan_to_num(share_z(touched[..., None], beyond.count[..., None])[column, 0])
        amounts = self._by_arm(number(excess.control[column]), number(excess.treatment[column]))
        for z, told in [
            (float(counts_z), self._touches()),
            (float(excess.z[column]), f"{self._touches()}, and took off {amounts} for each unit of the arm"),
        ]:
            unexplained = max(abs(z) - abs(explained) * (z * explained > 0), 0)
            yield Sign(told, float(self._evidence.p_value(unexplained)), 0.5, z, rest_z)

    def _explained(self, rest_z: float, steepness: float) -> float:
        """The z-score that the count above the cap would have if the lift under the cap went on above it.

        Scaling values by 1 + L multiplies that count by about 1 + L (1 + cap / mean excess).
        """
        lift = rest_z * self.se / abs(self._control) if self._control else 0
        balance = self._units.prod() / self._units.sum() ** 2
        return float(lift * min(1 + steepness, _STEEPEST_TAIL) * math.sqrt(self.touched.sum() * balance))

    def _touches(self) -> str:
        cap = f" of {number(self._moments.cap)}" if self._moments.cap else ""
        control, treatment = (
            f"{int(n):,} of {int(of):,} units" for n, of in zip(self.touched, self._units, strict=True)
        )
        return f"a cap{cap} touched {self._by_arm(control, treatment)}"

    def _by_arm(self, control: object, treatment: object) -> str:
        return f"{treatment} in {self._arms[1]} and {control} in {self._arms[0]}"
