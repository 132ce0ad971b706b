"""Factorials and response surfaces: false positives, the best cell's bias, and the optimum's coverage."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from calibration.tables import ERRORS_ALLOWED, Row, Table, Target, mean
from twyman.analysis.designs.factor_effects import Effects, Plan
from twyman.analysis.designs.factor_surface import surface
from twyman.designs import matrices
from twyman.scorecard import Method, MetricInfo
from twyman.sections.factors import Response
from twyman.sections.surface import Surface
from twyman.stats.factors import quadratic
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import AnyMoment, Student
from twyman.stats.moments import Array

ALPHA, RATE, UNITS, LOOKS = 0.05, 0.05, 4_000, 14  # units a cell

_METRIC = MetricInfo("bought", "conversion", "oec", "increase")
_AT_MOST_ALPHA = Target("at most 5%", most=ALPHA, errors=ERRORS_ALLOWED)
_COVERS = Target("at least 95%", least=1 - ALPHA, errors=ERRORS_ALLOWED)


def run(rng: Generator, runs: int) -> Iterator[Table]:
    yield _false_positives(rng, runs)
    yield _picking(rng, runs)
    yield _optimum(rng, runs)


def _plan(cells: Sequence[Sequence[float]] | Array, yardstick: Student | None = None) -> Plan:
    levels = [[f"{each:g}" for each in cell] for cell in cells]
    layout = Layout.of("ABCDEFGH"[: len(levels[0])], levels)
    return Plan(layout, list(map(str, range(len(levels)))), Method(), yardstick or Student(ALPHA))


def _full(*sizes: int) -> list[tuple[int, ...]]:
    return list(product(*map(range, sizes)))


def _counted(successes: Array, units: int = UNITS) -> Observed:
    cells, rates = np.arange(len(successes)), successes / units
    return Observed(cells, 0 * cells, np.full(len(cells), units), rates, np.diag(rates * (1 - rates) / (units - 1)))


def _effects(plan: Plan, observed: Observed) -> Response:
    return Effects(plan, _METRIC, observed).response(())


def _surface(plan: Plan, observed: Observed) -> Surface:
    found = surface(plan, _METRIC, observed)
    assert isinstance(found, Surface), found
    return found


def _finds(response: Response) -> tuple[bool, bool]:
    """Whether any term is significant, and whether any would be if each were tested alone."""
    terms = response.terms.values()
    return any(each.significant for each in terms), any((each.p_value or 0) <= ALPHA for each in terms)


def _false_positives(rng: Generator, runs: int) -> Table:
    found = {}
    for label, cells in {
        "2 x 2": _full(2, 2),
        "3 x 3 x 2 x 2": _full(3, 3, 2, 2),
        "2^5": _full(*[2] * 5),
        "8 factors in 16 cells": matrices.fraction(8, 4).tolist(),
    }.items():
        plan = _plan(cells)
        found[label] = [
            _finds(_effects(plan, _counted(each))) for each in rng.binomial(UNITS, RATE, (runs, len(cells)))
        ]

    plan, order = _plan(_full(*[2] * 4)), np.arange(16)
    unreplicated = (Observed(order, 0 * order, np.ones(16), each) for each in rng.normal(size=(runs, 16)))
    found["2^4, one run a cell (Lenth)"] = [_finds(_effects(plan, each)) for each in unreplicated]
    found[f"2 x 2, looked at on {LOOKS} days"] = list(_peeking(rng, runs))

    plan = _plan(matrices.central_composite(2, "inscribed"))
    fits = [_surface(plan, _counted(each)) for each in rng.binomial(UNITS, RATE, (runs, len(plan.variants)))]
    found["Central composite: any shape"] = [
        (each.shape != "flat", any((term.p_value or 0) <= ALPHA for term in [*each.coefficients.values()][1:]))
        for each in fits
    ]
    rows = [
        Row(label, mean([own for own, _ in pairs]), _AT_MOST_ALPHA, [str(mean([naive for _, naive in pairs]))])
        for label, pairs in found.items()
    ]
    misfits = mean([bool(each.lack_of_fit and each.lack_of_fit.significant) for each in fits])
    rows.append(Row("Central composite: lack of fit", misfits, _AT_MOST_ALPHA, [""]))
    return Table("Factors with no effect: any finding", ["Design", "Twyman", "Each term tested alone"], rows)


def _peeking(rng: Generator, runs: int) -> Iterator[tuple[bool, bool]]:
    """The last look, at the planned end, is read as one look, so only those before it are counted."""
    daily, days = UNITS // LOOKS, range(1, LOOKS)
    plans = [_plan(_full(2, 2), AnyMoment(ALPHA, 2 * day / LOOKS, 4 * daily * day)) for day in days]
    for totals in rng.binomial(daily, RATE, (max(runs // 4, 2), len(days), 4)).cumsum(1):
        looks = [
            _effects(plan, _counted(each, daily * day)) for plan, each, day in zip(plans, totals, days, strict=True)
        ]
        terms = [term for look in looks for term in look.terms.values()]
        yield (
            any(each.significant for each in terms),
            any(2 * ndtr(-abs(each.effect) / (each.se or 1)) <= ALPHA for each in terms),
        )


def _picking(rng: Generator, runs: int) -> Table:
    """Each run draws its own truth: main effects of about this many standard errors, and a few interactions."""
    plan, rows = _plan(_full(*[2] * 5)), []
    terms = plan.layout.terms[:15]
    columns, error = np.hstack([plan.layout.columns(each) for each in terms]), np.sqrt(RATE * (1 - RATE) / UNITS / 8)
    for label, size in {"No effects": 0, "Small effects": 1.5, "Large effects": 5}.items():
        naive, corrected, covered = [], [], []
        for _ in range(runs):
            is_real = rng.random(len(terms)) < [0.6 if len(each) == 1 else 0.1 for each in terms]
            rates = RATE + columns @ (rng.normal(0, size * error, len(terms)) * is_real)
            gains, observed = rates - rates[0], _counted(rng.binomial(UNITS, rates))
            best, top = _effects(plan, observed).best, observed.mean.argmax()
            assert best
            truth, (low, high) = gains[int(best.variant)], best.interval or (0, 0)
            naive.append((observed.mean[top] - observed.mean[0] - gains[top]) / RATE)
            corrected.append((best.expected_difference - truth) / RATE)
            covered.append(low <= truth <= high)
        most = mean(naive).value / 4
        details = [str(mean(naive)), str(mean(covered))]
        rows.append(
            Row(label, mean(corrected), Target("under a quarter of that", -most, most, ERRORS_ALLOWED), details)
        )
    header = ["Truth", "Bias of the expected lift", "Bias of the top cell's lift", "Interval covers"]
    return Table("The best of 32 cells", header, rows)


def _optimum(rng: Generator, runs: int) -> Table:
    rows = []
    for label, cells, fall in [
        ("Central composite, 2 factors", matrices.central_composite(2, "inscribed"), 0.02),
        ("The same, a weak curve", matrices.central_composite(2, "inscribed"), 0.01),
        ("Box-Behnken, 3 factors", matrices.box_behnken(3), 0.012),
    ]:
        plan, peak = _plan(cells), np.array([0.25, -0.2, 0.1])[: cells.shape[1]]
        rates = 1.4 * RATE - fall * ((quadratic.Region.of(plan.layout).values - peak) ** 2).sum(1)
        fits = [_surface(plan, _counted(each)) for each in rng.binomial(UNITS, rates, (runs, len(rates)))]
        given = [np.array(each.stationary.intervals).T for each in fits if each.has_optimum and each.stationary]
        covered = [np.all((low <= peak) & (peak <= high)) for low, high in given]
        rows.append(Row(label, mean(covered), _COVERS, [f"{len(given) / runs:.0%}"]))
    return Table("The optimum of a surface", ["Design", "The intervals all cover", "An optimum is given"], rows)
