"""Tests of the split, against R's chisq.test and the Bayes factor worked out with mpmath."""

import numpy as np
import pytest
from scipy import stats

from twyman.stats import srm

CHI_SQUARE = [
    ([821588, 815482], [0.5, 0.5], 1.82179287261919e-06),
    ([5000, 5100], [0.5, 0.5], 0.31971817681287),
    ([90500, 9500], [0.9, 0.1], 1.36080229113573e-07),
    ([3400, 3300, 3300], [1, 1, 1], 0.367879441171442),
    ([50200, 24900, 24900], [0.5, 0.25, 0.25], 0.449328964117222),
]
SEQUENTIAL = [
    ([821588, 815482], [0.5, 0.5], 0.00019755518562925028),
    ([5000, 5100], [0.5, 0.5], 1.0),
    ([880, 1120], [0.5, 0.5], 1.880383549699613e-05),
    ([90500, 9500], [0.9, 0.1], 1.4725656977869778e-05),
    ([50200, 24900, 24900], [0.5, 0.25, 0.25], 1.0),
]


def by_phase(*rows):
    return np.array(rows, dtype=float)


@pytest.mark.parametrize(("counts", "weights", "p"), CHI_SQUARE)
def test_chi_square(counts, weights, p):
    assert srm.chi_square_p(by_phase(counts), by_phase(weights)) == pytest.approx(p, rel=1e-8)


@pytest.mark.parametrize(("counts", "weights", "p"), SEQUENTIAL)
def test_sequential(counts, weights, p):
    assert srm.sequential_p(by_phase(counts), by_phase(weights)) == pytest.approx(p, rel=1e-6)


def test_phases_add_their_statistics_and_one_that_is_too_small_adds_nothing():
    counts, weights = by_phase([880, 120], [520, 480], [0, 4]), by_phase([90, 10], [1, 1], [1, 1])
    assert srm.chi_square_p(counts, weights) == pytest.approx(stats.chi2.sf(400 / 900 + 400 / 100 + 800 / 500, 2))
    assert srm.chi_square_p(counts[2:], weights[2:]) is None


def test_phases_multiply_their_bayes_factors():
    counts, weights = by_phase([850, 150], [540, 460]), by_phase([0.9, 0.1], [0.5, 0.5])

    def factor(concentration, n, shares):
        mixed = stats.dirichlet_multinomial.pmf(n, concentration * shares, n.sum())
        return mixed / stats.multinomial.pmf(n, n.sum(), shares)

    factors = [
        factor(each, counts[0], weights[0]) * factor(each, counts[1], weights[1]) for each in 10 ** np.arange(2, 6)
    ]
    assert srm.sequential_p(counts, weights) == pytest.approx(1 / np.mean(factors))


@pytest.mark.parametrize("test", [srm.chi_square_p, srm.sequential_p])
def test_an_arm_without_weight_must_stay_empty(test):
    weights = by_phase([1, 1, 0])
    assert test(by_phase([560, 440, 0]), weights) == pytest.approx(test(by_phase([560, 440]), by_phase([1, 1])))
    assert test(by_phase([500, 500, 1]), weights) == 0


def test_looking_every_day_raises_few_false_alarms():
    arrivals = np.random.default_rng(1).multinomial(500, [0.9, 0.1], size=(2000, 28, 1))
    p = srm.sequential_p(arrivals.cumsum(1), by_phase([9, 1]))
    assert 0 < (p.min(1) <= 0.05).mean() <= 0.05
