"""Bandits, through the product's allocation and test: false positives, regret, and the best arm's lift."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from calibration.tables import ERRORS_ALLOWED, Row, Table, Target, mean
from twyman.designs import rehearsal
from twyman.designs.rehearsal import Played, Rewards
from twyman.spec.designs.bandit import USUAL_FLOOR
from twyman.stats import spending
from twyman.stats.contrast import contrast, phase_weights
from twyman.stats.inference import Obstacle
from twyman.stats.means import arm_means
from twyman.stats.moments import Array, Moments, divide
from twyman.stats.shrinkage import Prior, lift_posterior

ALPHA, BATCHES, BATCH_UNITS, RATE = 0.05, 14, 2000, 0.1
LIFTS = np.array([0, 0, 0.075, 0.15])
KINDS = ("conversion", "revenue")

_SIZES = np.full(BATCHES, BATCH_UNITS)
_DRIFT = np.linspace(0.5, 1.5, BATCHES)
_SPREAD = 0.8  # of an order's logarithm. Its mean is 1


def run(rng: Generator, runs: int) -> Iterator[Table]:
    yield _false_positives(rng, runs)
    yield _regret(rng, max(runs // 8, 2))
    yield _best_arm(rng, max(runs // 2, 2))


def _false_positives(rng: Generator, runs: int) -> Table:
    target, rows = Target("at most 5%", most=ALPHA, errors=ERRORS_ALLOWED), []
    for kind, arms, drifts, floor in [
        *((kind, 2, drifts, USUAL_FLOOR) for kind in KINDS for drifts in (False, True)),
        ("conversion", 2, False, 0.01),
        ("conversion", 4, True, USUAL_FLOOR),
    ]:
        played = _played(rng, kind, _rates(np.zeros(arms), drifts=drifts), runs, floor)
        alpha, comparison = ALPHA / (arms - 1), played.compared()
        critical, pooled = -ndtri(alpha / 2), arm_means(played.rewards.pool(1))
        is_found = (np.abs(comparison.z) > critical) & (comparison.obstacle() == Obstacle.NONE)
        naive = np.abs(contrast(pooled, phase_weights(pooled)).z) > critical
        label = f"{kind}, {arms} arms, floor {floor:.0%}{', drift' * drifts}"
        details = [str(mean(each)) for each in (_at_any_look(played, alpha), naive.any((1, 2)))]
        rows.append(Row(label, mean(is_found.any((1, 2))), target, details))
    header = ["No effect", "After the last batch", "At any official look", "Pooled test"]
    return Table(f"Bandits: false positives after {BATCHES} batches of {BATCH_UNITS:,} units", header, rows)


def _at_any_look(played: Played, alpha: float) -> Array:
    """With a batch a day."""
    days = np.arange(spending.FIRST_LOOK_DAY, BATCHES + 1)
    looks = [played.first(day).compared() for day in days.tolist()]
    z = np.stack([np.abs(each.z) * (each.obstacle() == Obstacle.NONE) for each in looks], -1)
    units = np.stack([np.add(*each.units) for each in looks], -1)
    variances = np.stack([each.adjusted.se**2 * np.multiply(*each.units) for each in looks], -1) / units
    crossed = np.zeros(len(z), bool)
    for at in map(tuple, np.argwhere(z.max(-1) > -ndtri(alpha / 2))):  # no boundary is lower
        information = spending.information(days, units[at], variances[at])
        crossed[at[0]] |= (z[at] >= spending.boundaries(days, information, BATCHES, alpha)).any()
    return crossed


def _regret(rng: Generator, runs: int) -> Table:
    target, rows = Target("under an even split's", most=1), []
    for kind in KINDS:
        for drifts, delay in [(False, 0), (True, 0), (True, 3)]:
            rates = _rates(LIFTS, drifts=drifts)
            bandit, even = (_played(rng, kind, rates, runs, floor, delay) for floor in (USUAL_FLOOR, None))
            label = f"{kind}{', drift' * drifts}{f', known {delay} batches late' * bool(delay)}"
            powers = [str(mean(_wins(each)[:, -1], ".0%")) for each in (bandit, even)]
            rows.append(Row(label, mean(bandit.regret(rates) / even.regret(rates).mean(), ".1%"), target, powers))
    header = ["Lifts of 0%, 7.5% and 15%", "Regret, as a share of an even split's", "Power", "An even split's power"]
    return Table("Bandits: the reward lost to worse arms", header, rows)


def _best_arm(rng: Generator, runs: int) -> Table:
    rows = []
    for lift in (0, 0.05):
        found = _played(rng, "conversion", _rates(np.array([0, lift, lift, lift]), drifts=True), runs, USUAL_FLOOR)
        contrasted = found.compared().adjusted
        lifts, errors = (contrasted.difference / contrasted.control)[..., 0], contrasted.lift_se[..., 0]
        expected = lift_posterior(lifts, errors, Prior(errors)).mean
        best = np.arange(runs), lifts.argmax(1)
        rows.append(Row(f"{lift:.0%}", mean(expected[best] - lift), details=[str(mean(lifts[best] - lift))]))
    header = ["The true lift of each of three treatments", "Bias of the lift to expect", "Bias of the estimate"]
    return Table("Bandits: the treatment that looks best", header, rows)


def _wins(played: Played) -> Array:
    return np.asarray(played.compared().z[..., 0] > -ndtri(ALPHA / 2 / (len(LIFTS) - 1)))


def _rates(lifts: Array, *, drifts: bool) -> Array:
    return np.asarray(RATE * np.outer(_DRIFT if drifts else np.ones(BATCHES), 1 + lifts))


def _played(rng: Generator, kind: str, rates: Array, runs: int, floor: float | None, delay: int = 0) -> Played:
    rewards = rehearsal.conversions(rng, rates) if kind == "conversion" else _revenue(rng, rates)
    return rehearsal.play(rng, rewards, _SIZES, rates.shape[1], runs, floor, delay)


def _revenue(rng: Generator, rates: Array) -> Rewards:
    def rewards(batch: int, units: Array) -> tuple[Moments, Array]:
        buyers = rng.binomial(units, rates[batch])
        cell = np.repeat(np.arange(buyers.size), buyers.ravel())
        orders = rng.lognormal(-(_SPREAD**2) / 2, _SPREAD, len(cell))
        first, second, third = (np.bincount(cell, orders**n, buyers.size).reshape(buyers.shape) for n in (1, 2, 3))
        average = divide(first, units)
        centred = (second - first * average)[..., None, None]
        sums = average[..., None], centred, third[..., None, None, None]
        return Moments.from_shifted(units.astype(float), np.zeros(1), *sums), buyers

    return rewards
