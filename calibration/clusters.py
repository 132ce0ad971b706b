"""False positives with few and unequal clusters, and the error rates of the test for interference."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from calibration.tables import ERRORS_ALLOWED, Row, Table, Target, mean
from twyman.checks.budgets import WARNINGS
from twyman.checks.interference import disagreement
from twyman.designs.clusters import deal_halves
from twyman.simulate.designs.clusters import Town, circles
from twyman.stats import clusters, inference
from twyman.stats.inference import Comparison, welch_p
from twyman.stats.moments import Array, Moments
from twyman.stats.trees import map_arrays

ALPHA = 0.05
ARMS = ((3, 3), (6, 6), (4, 8), (10, 10), (20, 20))
SPREADS = {"equal": 0.0, "unequal": 0.7, "very unequal": 1.2}  # of the sizes' logarithm
SIZE, RATE, ICC = 300, 0.1, 0.02
UNITS, LIFT = 20_000, 0.2
TARGET = Target("2 to 7%", 0.02, 0.07, ERRORS_ALLOWED)


def run(rng: Generator, runs: int) -> Iterator[Table]:
    rows = [_few(rng, runs, arms, sizes) for arms, sizes in product(ARMS, SPREADS)]
    title = f"Clusters: {runs:,} A/A tests of a {RATE:.0%} rate with an ICC of {ICC}, in clusters of about {SIZE}"
    yield Table(title, ["Clusters", "False positives", "Plain delta method", "Naive, by unit", "Withheld"], rows)

    tests = max(runs // 4, 2)
    town = Town.of(graph := circles(rng, UNITS), graph.usual_parts, 0)
    title = (
        f"Interference: {tests:,} tests of {UNITS:,} units in {graph.usual_parts} clusters, with a lift of {LIFT:.0%}"
    )
    header = ["Spillover", "p under 0.05", "Warnings", "Naive, by unit", "Lift by unit", "Lift by cluster"]
    yield Table(title, header, [_interference(rng, town, tests, spillover) for spillover in (0, 0.25, 0.5)])


def _few(rng: Generator, runs: int, arms: tuple[int, int], sizes: str) -> Row:
    shape, weight = (runs, sum(arms)), 1 / ICC - 1
    units = np.ceil(SIZE * rng.lognormal(0, SPREADS[sizes], shape)).astype(int)
    hits = rng.binomial(units, rng.beta(RATE * weight, (1 - RATE) * weight, shape))
    found = compared([np.split(each, [arms[0]]) for each in np.stack([hits, units], -1).astype(float)])
    tested = found.obstacle() == 0
    (n_c, n_t), (k_c, k_t) = ([arm.sum(1) for arm in np.split(each, [arms[0]], 1)] for each in (units, hits))
    pooled = (k_c + k_t) / (n_c + n_t)
    naive = (k_t / n_t - k_c / n_c) / np.sqrt(pooled * (1 - pooled) * (1 / n_c + 1 / n_t))
    others = welch_p(found.raw) <= ALPHA, _p(naive) <= ALPHA, ~tested
    label = f"{arms[0]} against {arms[1]}, {sizes}"
    return Row(label, mean(_p(found.z[tested]) <= ALPHA), TARGET, [f"{each.mean():.1%}" for each in others])


def _interference(rng: Generator, town: Town, tests: int, spillover: float) -> Row:
    by_unit, by_cluster, naive = halves(rng, town, tests, spillover)
    p = disagreement(by_unit.adjusted, by_cluster.adjusted)[1].ravel()
    calls = p <= WARNINGS["interference"], disagreement(by_unit.adjusted, naive.adjusted)[1] <= ALPHA
    lifts = (each.adjusted.difference / each.adjusted.control for each in (by_unit, by_cluster))
    details = [f"{each.mean():.1%}" for each in (*calls, *lifts)]
    return Row(f"{spillover:.0%} of the lift", mean(p <= ALPHA), None if spillover else TARGET, details)


def halves(rng: Generator, town: Town, tests: int, spillover: float, lift: float = LIFT) -> list[Comparison]:
    """The mixed half, the whole clusters, and those as if their units had been randomised. Each run is a metric."""
    found, traits, sizes = [], town.traits, np.bincount(town.cluster)
    for _ in range(tests):
        arms = deal_halves(traits, [1, 1], rng)
        is_mixed = arms[town.cluster] == 2
        treated = np.where(is_mixed, rng.random(len(is_mixed)) < 0.5, arms[town.cluster] == 1)
        orders = rng.poisson(town.rates(rng, ICC) * (1 + lift * town.doses(treated, spillover))).astype(float)
        totals = np.column_stack([np.bincount(town.cluster, orders), sizes])
        mixed, whole = ([orders[own & (treated == arm), None] for arm in (0, 1)] for own in (is_mixed, ~is_mixed))
        found.append([_summed(each) for each in (mixed, [totals[arms == arm] for arm in (0, 1)], whole)])
    return [_compared(list(each)) for each in zip(*found, strict=True)]


def compared(runs: list[list[Array]]) -> Comparison:
    """Each run holds its arms' rows: a value for each unit, or a total and a size for each cluster."""
    return _compared([_summed(arms) for arms in runs])


def _summed(arms: list[Array]) -> tuple[Moments, Array]:
    parts = [(Moments.of(rows, rows.shape[1]), np.array(np.count_nonzero(rows[:, 0]))) for rows in arms]
    return map_arrays(lambda *arrays: np.stack(arrays)[None, None, :, None], *parts)


def _compared(runs: list[tuple[Moments, Array]]) -> Comparison:
    moments, nonzero = map_arrays(lambda *arrays: np.concatenate(arrays), *runs)
    compare = clusters.compare if moments.outcomes == 2 else inference.compare
    return compare(moments, moments, nonzero)


def _p(z: Array) -> Array:
    return np.asarray(2 * ndtr(-np.abs(z)))
