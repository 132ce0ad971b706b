"""The tests that compare groups, against SciPy and by simulated error rates."""

import numpy as np
import pytest
from scipy import stats

from twyman.stats.homogeneity import cochran_p, gap_z
from twyman.stats.inference import compare_means
from twyman.stats.means import Means
from twyman.stats.shares import share_z, split_p


def groups(control, treatment, variance):
    """Each argument runs over [run, group]."""
    mean = np.stack(np.broadcast_arrays(control, treatment), 1)[:, None].astype(float)
    return compare_means(Means.plain(np.full(mean.shape, 1e6), mean, np.broadcast_to(variance, mean.shape)))


def test_a_split_is_tested_by_the_milder_of_two_statistics():
    expected = max(stats.power_divergence([850, 150], [900, 100], lambda_=each).pvalue for each in (0, 1))
    assert split_p(np.array([[[850.0, 150.0]]]), np.array([[9.0, 1.0]])) == pytest.approx([expected])


def test_a_surplus_in_an_arm_that_expects_almost_nobody_is_found():
    assert split_p(np.array([[[100.0, 100.0]]]), np.array([[99.0, 1.0]]))[0] < 1e-20


@pytest.mark.parametrize("size, share", [(12, 0.5), (60, 0.1), (600, 0.01), (100, 0.01), (5000, 0.3)])
def test_the_split_test_holds_its_level_far_into_the_tail(size, share):
    hits = np.arange(size + 1)
    p = split_p(np.column_stack([size - hits, hits])[:, None].astype(float), np.array([[1 - share, share]]))
    assert stats.binom.pmf(hits, size, share)[p <= 2e-4].sum() <= 3e-4


def test_shares_agree_with_a_contingency_table():
    table = np.array([[300.0, 700.0], [360.0, 640.0]])
    statistic = min(stats.chi2_contingency(table, correction=False, lambda_=each).statistic for each in (0, 1))
    assert share_z(table[None], table.sum(1)[None, :, None])[0] == pytest.approx(np.sqrt(statistic) * np.array([1, -1]))


def test_shares_are_compared_within_strata():
    rng, totals = np.random.default_rng(1), np.array([[[9000], [1000]], [[2000], [2000]]])
    z = share_z(rng.binomial(totals, np.array([0.01, 0.3])[:, None, None], (2, 2, 40_000)), totals)
    assert np.mean(np.abs(z) > 1.96) == pytest.approx(0.05, abs=0.005)


def test_cochrans_q_by_hand():
    control, treatment, variance = np.array([10, 20, 40]), np.array([11, 25, 41]), np.array([0.2, 0.3, 0.9])

    def q(effect, spread):
        return np.sum((effect - np.average(effect, weights=1 / spread)) ** 2 / spread)

    on_logs = q(np.log(treatment / control), variance / control**2 + variance / treatment**2)
    expected = stats.chi2.sf(min(q(treatment - control, 2 * variance), on_logs), 2)
    assert cochran_p(groups(control[None], treatment[None], variance)).item() == pytest.approx(expected)


def test_the_gap_between_two_groups_is_the_interaction_contrast():
    z = gap_z(groups(np.array([[10, 10]]), np.array([[9, 11]]), 0.25)).item()
    assert z == pytest.approx(max(-2, np.log(9 / 11) / np.sqrt(0.25 * (2 / 100 + 1 / 81 + 1 / 121))))


@pytest.mark.parametrize("lift, gain", [(1, 0), (1.3, 0), (1, 3)])
def test_an_even_effect_on_either_scale_holds_the_level(lift, gain):
    rng, base = np.random.default_rng(2), np.array([5.0, 10, 20, 40])
    control, treatment = (rng.normal(mean, 0.3, (20_000, 4)) for mean in (base, base * lift + gain))
    assert 0.02 < np.mean(cochran_p(groups(control, treatment, 0.09)) <= 0.05) < 0.055
