"""The allocation and the test, against independent values and by simulated error rates."""

import numpy as np
import pytest
from scipy import stats

from calibration import bandit as calibration
from twyman.designs import rehearsal, thompson
from twyman.designs.rehearsal import Played, of_rates
from twyman.stats import batches, srm
from twyman.stats.means import arm_means
from twyman.stats.moments import Moments


def played(units, hits):
    units, hits = (np.array(each)[None, ..., None] for each in (units, hits))
    return Played(of_rates(units, hits), hits)


def chances(units, hits, sign=1):
    found = played(units, hits)
    return thompson.chances(found.rewards, found.nonzero, sign)[0]


def test_one_batch_agrees_with_beta_posteriors():
    units, hits = np.array([5000, 3000, 8000]), np.array([500, 320, 850])
    drawn = stats.beta.rvs(hits + 1, units - hits + 1, size=(200_000, 3), random_state=0)
    for sign in (1, -1):
        expected = np.bincount((sign * drawn).argmax(1)) / len(drawn)
        assert chances([units], [hits], sign) == pytest.approx(expected, abs=0.02)


def test_drift_does_not_favour_the_arm_that_was_large_in_good_times():
    # Pooled, the second arm has 21% against 8%. It is worse in both batches.
    assert chances([[9000, 1000], [1000, 9000]], [[540, 40], [260, 2070]])[0] > 0.99


def test_too_few_rewards_give_no_chances_and_an_unseen_arm_keeps_one():
    assert np.isnan(chances([[100, 100]], [[2, 9]])).all()
    assert np.isnan(chances([[100, 100]], [[100, 100]])).all()
    assert 0.2 < chances([[5000, 5000, 0]], [[500, 500, 0]])[2] < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_weights_keep_the_floor_whatever_the_rewards_scale(seed):
    rng = np.random.default_rng(seed)
    values = [rng.lognormal(size=(size, 1)) for size in rng.integers(20, 300, 12)]

    def found(scale, shift):
        cells = [Moments.of(each * scale + shift, 1).reshape(1) for each in values]
        return thompson.chances(Moments.concatenate(cells, 0).reshape(1, 3, 4, 1), np.full((1, 3, 4, 1), 20), 1)

    weights = thompson.floored(found(1, 0), 0.1)
    assert weights.sum() == pytest.approx(1) and weights.min() >= 0.1
    assert found(1e6, -5e6) == pytest.approx(found(1, 0), abs=1e-3)


def test_equal_batches_give_the_sum_of_their_z_scores():
    units, hits = np.array([[5000, 5000], [1000, 9000], [8000, 2000]]), np.array([[500, 540], [96, 930], [790, 215]])
    rates = hits / units
    z = (rates[:, 1] - rates[:, 0]) / np.sqrt((rates * (1 - rates) / units).sum(1))
    assert played(units, hits).compared().adjusted.z.item() == pytest.approx(z.sum() / np.sqrt(3), abs=0.02)


def test_without_an_effect_the_test_keeps_its_level_and_the_gain_is_nothing():
    rng, rates = np.random.default_rng(0), np.outer(np.linspace(0.05, 0.15, 8), [1, 1])
    found = rehearsal.play(rng, rehearsal.conversions(rng, rates), np.full(8, 2000), 2, 3000, 0.1)
    assert 0.04 < (np.abs(found.compared().z) > 1.96).mean() < 0.06
    gains = []
    for run in range(500):
        own = found.rewards.take([run], 0)
        _, gain, se = batches.gain_over_even(arm_means(own), own.count[0, ..., 0] / 2000)
        gains.append((gain / se).item())
    assert abs(np.mean(gains)) < 0.3 and (np.abs(gains) > 1.96).mean() < 0.08


def test_many_batches_hide_no_steady_loss():
    weights = 0.1 + 0.7 * np.random.default_rng(0).dirichlet(np.ones(3), 168)
    counts = np.random.default_rng(1).multinomial(2000, weights)
    short = np.random.default_rng(2).binomial(counts, [1, 1, 0.97])
    assert srm.sequential_p(short, weights) > 0.01
    for test in (srm.chi_square_p, srm.sequential_p):
        assert batches.split_p(test, counts, weights) > 0.01 and batches.split_p(test, short, weights) < 0.001


def test_no_units_are_no_evidence_about_the_split():
    counts, weights = np.zeros((2, 3)), np.ones((2, 3))
    assert batches.split_p(srm.chi_square_p, counts, weights) is None
    assert batches.split_p(srm.sequential_p, counts, weights) == pytest.approx(1)


def test_the_calibration_finds_less_regret_and_a_failing_pooled_test():
    errors, regrets, _ = calibration.run(np.random.default_rng(0), 100)
    assert all(row.figure.value < 0.9 for row in regrets.rows)
    assert all(float(row.details[1].partition("%")[0]) > 40 for row in errors.rows if "drift" in row.label)
