"""Whole experiments with a look each day: false positives, power, coverage and the winner's curse."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from calibration import trial
from calibration.population import DAYS
from calibration.tables import ERRORS_ALLOWED, Figure, Row, Table, Target, mean
from calibration.truth import Truth
from twyman.scorecard import Scorecard
from twyman.stats.moments import Array
from twyman.stats.power import DEFAULT_POWER

BUY_CHANCE = 0.15
LIFT = 0.3  # on every order. A large one keeps the experiments small, and so cheap
PLANNED: dict[str, object] = {"oec": "spend", "duration": f"{DAYS}d"}
OPEN_ENDED: dict[str, object] = {"oec": "spend", "open_ended": True}

_SEQUENCE_SIZE = 2  # times the fixed horizon's users: near 80% power, so that little is extrapolated
_SPREAD = 0.5  # the standard deviation of true effects, over the planned one
_FIXED_Z = float(ndtri(0.975))
_RESAMPLES = 200
_HEADER = ["Measure", "Result"]

_FALSE_POSITIVES = Target("at most 5%, within error", most=0.05, errors=ERRORS_ALLOWED)
_COVERAGE = Target("at least 95%, within error", least=0.95, errors=ERRORS_ALLOWED)

# One row an experiment. `wins` is `ship` or `replicate`; `futile` is whether stopping was advised at any look.
_OUTCOME = np.dtype(
    [(name, bool) for name in ("crosses", "alarm", "wins", "ships", "futile", "naive", "judged", "covers")]
    + [(name, float) for name in ("fixed_z", "observed_error", "expected_error")]
)


@dataclass(frozen=True)
class Lab:
    rng: Generator
    truth: Truth

    def run(self, plan: dict[str, object], users: int, lifts: Iterable[float]) -> Array:
        """A fresh population for each experiment."""
        outcomes = [self._outcome(trial.draw(self.rng, plan, users, BUY_CHANCE, lift), lift) for lift in lifts]
        return np.array([tuple(each.get(name, 0) for name in _OUTCOME.names or ()) for each in outcomes], _OUTCOME)

    def _outcome(self, experiment: trial.Trial, lift: float) -> dict[str, float]:
        card, z = experiment.scorecard(), experiment.comparisons["spend"].z.ravel()
        verdict = card.verdicts[trial.TREATMENT].verdict
        points = [point for trail in card.trails for point in trail.points]
        return self._accuracy(card, lift) | {
            "crosses": verdict == "abort" or any(each.z >= (each.win_at or math.inf) for each in points),
            "wins": verdict in ("ship", "replicate"),
            "ships": verdict == "ship",
            "futile": any(each.futile_below is not None and each.z < each.futile_below for each in points),
            "naive": bool(np.any(np.abs(z) >= _FIXED_Z)),
            "fixed_z": z[-1],
        }

    def _accuracy(self, card: Scorecard, lift: float) -> dict[str, float]:
        """At the look that the verdict rests on. Empty where a check withheld the results."""
        found = card.results[0].estimate if card.results else None
        if found is None or found.lift is None or found.lift_interval is None or found.expected_lift is None:
            return {}
        true = self.truth.lift(lift, found.day or DAYS)
        return {
            "judged": True,
            "alarm": found.significant and found.basis == "monitoring",
            "covers": found.lift_interval[0] <= true <= found.lift_interval[1],
            "observed_error": found.lift - true,
            "expected_error": found.expected_lift - true,
        }


def run(rng: Generator, tests: int) -> Iterator[Table]:
    """`tests` have no effect. The other scenarios need fewer, and take a share of that number."""
    lab = Lab(rng, Truth(rng, min(1_000_000, 2_000 * tests), BUY_CHANCE))
    users, fixed = (lab.truth.planned_users(LIFT, sequential=each) for each in (True, False))
    null = lab.run(PLANNED, users, [0] * tests)
    yield _false_positives(null, users)
    planned = lab.run(PLANNED, users, [LIFT] * math.ceil(tests / 3))
    sequence = lab.run(OPEN_ENDED, _SEQUENCE_SIZE * fixed, [LIFT] * math.ceil(tests / 8))
    yield _power(rng, planned, sequence, f"{users:,} users with a plan, {_SEQUENCE_SIZE * fixed:,} open-ended")
    spread = lab.run(PLANNED, users, rng.normal(0, _SPREAD * LIFT, math.ceil(tests / 2)))
    yield _coverage({"No effect": null, "The planned effect": planned, "A spread of effects": spread})
    yield _curse(rng, spread)


def _false_positives(null: Array, users: int) -> Table:
    rows = [
        Row("Any win or harm at any look", mean(null["crosses"]), _FALSE_POSITIVES),
        Row("Of which, harm that only the alarm called", mean(null["alarm"])),
        Row("Ends in `ship`", mean(null["ships"])),
        Row("Ends in `replicate`", mean(null["wins"] & ~null["ships"])),
        Row("Results withheld", mean(~null["judged"])),
        Row("Naive peeking: p < 0.05 on any day", mean(null["naive"])),
    ]
    return Table(f"Daily looks with no effect: {len(null):,} experiments of {users:,} users", _HEADER, rows)


def _power(rng: Generator, planned: Array, sequence: Array, sizes: str) -> Table:
    heeded = planned.copy()
    for name in ("wins", "ships"):
        heeded[name] &= ~planned["futile"]
    most_users = Target("at most 1.15", most=1.15)
    rows = [
        Row("Users for 80% power, over the fixed horizon's", _resampled(rng, _users_needed, planned), most_users),
        Row("The same, stopping on futility advice", _resampled(rng, _users_needed, heeded), most_users),
        Row("The same, for the confidence sequence", _resampled(rng, _users_needed, sequence)),
        Row("Power with a plan", mean(planned["wins"], ".1%")),
        Row("Power of one fixed look at the same data", mean(planned["fixed_z"] >= _FIXED_Z, ".1%")),
        Row("Power of the confidence sequence", mean(sequence["wins"], ".1%")),
        Row("Ends in `ship`, stopping on futility advice", mean(heeded["ships"], ".1%"), Target("at least 65%", 0.65)),
    ]
    return Table(f"The planned effect: {len(planned):,} and {len(sequence):,} experiments; {sizes}", _HEADER, rows)


def _users_needed(outcomes: Array) -> float:
    """Each rule is moved to 80% power along the mean of z, which grows with the root of the users.

    The fixed horizon is read from the same experiments, so much of the noise cancels.
    """
    drift = outcomes["fixed_z"].mean()
    power = (outcomes["wins"].sum() + 0.5) / (len(outcomes) + 1)  # never 0 or 1, which have no probit
    fixed = drift + _FIXED_Z - np.quantile(outcomes["fixed_z"], 1 - DEFAULT_POWER)
    return float(((drift + ndtri(DEFAULT_POWER) - ndtri(power)) / fixed) ** 2)


def _coverage(scenarios: dict[str, Array]) -> Table:
    rows = [Row(name, mean(each["covers"][each["judged"]], ".1%"), _COVERAGE) for name, each in scenarios.items()]
    return Table("Intervals at the stop", ["True effect", "Covers the true lift"], rows)


def _curse(rng: Generator, spread: Array) -> Table:
    winners = spread[spread["wins"] & spread["judged"]]
    rows = [
        Row("Bias of the observed lift", mean(winners["observed_error"], ".1%")),
        Row("Bias of the expected lift", mean(winners["expected_error"], ".1%")),
        Row("Expected over observed", _resampled(rng, _bias_left, winners), Target("at most half", -0.5, 0.5)),
    ]
    return Table(f"The winner's curse: {len(winners):,} winners of {len(spread):,} experiments", _HEADER, rows)


def _bias_left(winners: Array) -> float:
    return float(winners["expected_error"].mean() / winners["observed_error"].mean())


def _resampled(rng: Generator, statistic: Callable[[Array], float], outcomes: Array) -> Figure:
    """With its error by the bootstrap."""
    if len(outcomes) < 2:
        return Figure(math.nan, math.nan, ".2f")
    again = [statistic(rng.choice(outcomes, len(outcomes))) for _ in range(_RESAMPLES)]
    return Figure(statistic(outcomes), float(np.std(again)), ".2f")
