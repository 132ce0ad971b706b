"""A past experiment: the little of its report that history needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import NormalDist

from pydantic import BaseModel, ConfigDict

from twyman.query.relation import plain_name
from twyman.scorecard import Basis, Decision, Goal, Interval, Role
from twyman.spec.values import fold

MOVED_P = 0.05


class _Part(BaseModel):
    """Read alike from a Scorecard and from its JSON, in which other fields may come and go."""

    model_config = ConfigDict(frozen=True, from_attributes=True, allow_inf_nan=True, defer_build=True)


class _Estimate(_Part):
    difference: float
    lift: float | None
    lift_interval: tuple[float | None, float | None] | None
    p_value: float
    significant: bool
    lift_se: float | None = None
    expected_lift: float | None = None
    basis: Basis = "fixed"


class _Result(_Part):
    metric: str
    role: Role
    variant: str
    segment: object
    estimate: _Estimate | None
    spoiled_by: tuple[str, ...] = ()


class _Metric(_Part):
    name: str
    goal: Goal
    noun: str = "unit"


class _Verdict(_Part):
    verdict: Decision


class _Method(_Part):
    alpha: float = 0.05
    sides: int = 2


class _Period(_Part):
    cutoff: datetime


class _Progress(_Part):
    is_over: bool


class _Best(_Part):
    variant: str


class _Response(_Part):
    best: _Best | None = None


class _Factorial(_Part):
    responses: tuple[_Response, ...]


class _Lineage(_Part):
    prediction: float | None = None
    replicates: str | None = None
    holdout_of: str | None = None
    is_aa: bool = False


@dataclass(frozen=True)
class Effect:
    """One treatment's relative effect on one metric, in total."""

    metric: str
    variant: str
    role: Role
    sign: int  # 1 where higher is better, else -1
    lift: float
    se: float
    interval: Interval
    expected: float | None  # as its own report had it
    tail: float  # the one-sided p-value in the direction that was seen, valid for the looks that were taken
    is_fixed: bool

    @property
    def gain(self) -> float:
        return self.sign * self.lift

    @property
    def moved(self) -> bool:
        """Judged alone, since a report's `significant` depends on the metric's role and on its neighbours."""
        return 2 * self.tail <= MOVED_P

    def p_towards(self, sign: int) -> float:
        if sign * self.lift > 0:
            return self.tail
        # A sequential p-value is only a bound, so its complement is not a p-value.
        return 1 - self.tail if self.is_fixed else 1.0


class Past(_Part):
    experiment: str
    units: dict[str, int]
    verdicts: dict[str, _Verdict]
    metrics: tuple[_Metric, ...]
    results: tuple[_Result, ...]
    method: _Method = _Method()
    period: _Period | None = None
    progress: _Progress | None = None
    blinded: tuple[str, ...] = ()
    lineage: _Lineage = _Lineage()
    factorial: _Factorial | None = None
    surface: _Part | None = None

    @property
    def is_invalid(self) -> bool:
        return bool(self.treatments("invalid"))

    @property
    def is_running(self) -> bool:
        """Even with one arm settled: arms that settle early are the extreme ones."""
        unjudged = self.treatments("undecided") and self.progress and not self.progress.is_over
        return bool(self.treatments("continue") or self.blinded or unjudged)

    @property
    def figures(self) -> tuple[object, ...]:
        """The same for two analyses of the same data, whatever they were called and whatever order it was added in."""
        lifts = sorted((plain_name(each.metric), round(each.lift, 10), round(each.se, 10)) for each in self.effects)
        return (*sorted(self.units.values()), *lifts) if lifts else (self.experiment,)

    def treatments(self, *verdicts: Decision) -> list[str]:
        return [variant for variant, each in self.verdicts.items() if each.verdict in verdicts]

    def winners(self, *verdicts: Decision) -> list[str]:
        """The treatments with these verdicts. Of a factorial's cells, only the best if it is among them."""
        found, best = self.treatments(*verdicts), self.factorial and self.factorial.responses[0].best
        return [best.variant] if best and best.variant in found else found

    def oecs(self, variant: str) -> list[Effect]:
        return [each for each in self.effects if each.variant == variant and each.role == "oec"]

    def effect(self, metric: str, variant: str) -> Effect | None:
        return self._by_name.get((plain_name(metric), variant))

    def has_win(self, variant: str) -> bool | None:
        """None without an estimate of any OEC."""
        estimates = [(row.metric, row.estimate) for row in self._totals if (row.variant, row.role) == (variant, "oec")]
        wins = [each.significant and self._sign(metric) * each.difference > 0 for metric, each in estimates if each]
        return any(wins) if wins else None

    def counterpart(self, variant: str, later: "Past") -> str | None:
        """The treatment here that a follow-up's treatment stands for, if that is plain."""
        named = [each for each in self.verdicts if fold(each) == fold(variant)]
        if named or len(later.verdicts) > 1:
            return named[0] if named else None
        candidates = list(self.verdicts) if len(self.verdicts) == 1 else self.winners("ship", "replicate")
        return candidates[0] if len(candidates) == 1 else None

    @cached_property
    def effects(self) -> list[Effect]:
        return list(self._effects())

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Effect]:
        return {(plain_name(each.metric), each.variant): each for each in self.effects}

    @cached_property
    def _totals(self) -> list[_Result]:
        """A spoiled result must not count as a win, shape a prior or confirm another run."""
        return [row for row in self.results if row.segment is None and not row.spoiled_by]

    def _sign(self, metric: str) -> int:
        return -1 if any(each.name == metric and each.goal == "decrease" for each in self.metrics) else 1

    def _effects(self) -> Iterator[Effect]:
        for row in self._totals:
            if not (found := row.estimate) or found.lift is None or not found.lift_se or not found.lift_interval:
                continue
            low, high = found.lift_interval
            if low is None or high is None or not (found.lift_se > 0 and abs(found.lift + high - low) < float("inf")):
                continue
            p, is_fixed = found.p_value, found.basis == "fixed"
            tail = p / 2 if self.method.sides == 2 else min(p, 1 - p) if is_fixed else p
            se = found.lift_se
            if is_fixed and any(each.noun != "unit" for each in self.metrics):
                # The error of a few clusters is itself uncertain, which only their interval shows.
                se = max(se, (high - low) / (2 * NormalDist().inv_cdf(1 - self.method.alpha / self.method.sides)))
            figures = found.lift, se, (low, high), found.expected_lift
            yield Effect(row.metric, row.variant, row.role, self._sign(row.metric), *figures, tail, is_fixed)
