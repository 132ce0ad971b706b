from dataclasses import astuple

import numpy as np
import pytest

from twyman.stats.shrinkage import DEFAULT_WEIGHTS, WIDTHS, Prior, fit_prior, posterior

pytestmark = pytest.mark.filterwarnings("error")

# Estimate, error, and the posterior's mean and limits, by quadrature in mpmath 1.4.1.
POSTERIORS = [
    (2, 1, 1.0910244560795872, -0.3451191275125181, 3.2113251800966687),
    (3, 1, 2.23870715773468, 0.09123544640097932, 4.397472912752586),
    (5, 1, 4.5619083311869515, 2.513048993849963, 6.592309832824731),
    (4, 1.4, 2.6844882867302067, -0.08414257502677272, 5.803606779260955),
]
# A true effect in standard errors, and by how much its winners at 1.96 overstate it: the truncated normal's mean.
CURSES = [
    (1, 1.4931649034485397),
    (2, 0.7725727937843632),
]


@pytest.mark.parametrize("unit", [1, -1, 1e-9, 1e9])
@pytest.mark.parametrize(("estimate", "se", "mean", "low", "high"), POSTERIORS)
def test_posterior_matches_quadrature(estimate, se, mean, low, high, unit):
    found = posterior(estimate * unit, se * abs(unit), Prior(abs(unit)))
    assert found.mean / unit == pytest.approx(mean, abs=1e-6)
    assert sorted([found.low / unit, found.high / unit]) == pytest.approx([low, high], abs=1e-6)


@pytest.mark.parametrize("prior", [Prior(1), Prior(0.1), Prior(1, (0.98, 0, 0, 0, 0, 0, 0.02))])
@pytest.mark.parametrize("estimate", [-4.5, -1, 0, 2.5, 3.7, 4.2, 9])
def test_every_summary_matches_a_grid_even_with_two_modes(prior, estimate):
    effect, sds = np.arange(-16, 16, 5e-4) + 2.5e-4, prior.scale * WIDTHS[:, None]
    mass = (
        np.array(prior.weights) @ (np.exp(-((effect / sds) ** 2) / 2) / sds) * np.exp(-((estimate - effect) ** 2) / 2)
    )
    mass /= mass.sum()
    limits = np.interp([0.025, 0.975], mass.cumsum(), effect + 2.5e-4)
    parts = mass @ (effect > 0), mass @ np.maximum(-effect, 0), mass @ np.maximum(effect, 0)
    assert np.array(astuple(posterior(estimate, 1, prior))) == pytest.approx([mass @ effect, *limits, *parts], abs=1e-4)


def test_an_overwhelming_result_is_hardly_shrunk():
    found = posterior(1e6, 1, Prior(1))
    assert found.low < found.mean < found.high and found.mean == pytest.approx(1e6 * 256 / 257)
    assert found.chance_positive == 1 and found.expected_shortfall == 0


def test_unusable_inputs_give_nan_and_spare_their_neighbours():
    estimates = np.array([[2, np.nan, np.inf], [2, 2, 2]])
    ses, scales = np.array([[1, 1, 1], [np.nan, 0, 1]]), np.array([1, 1, np.nan])
    found = posterior(estimates, ses, Prior(scales))
    assert found.mean[0, 0] == pytest.approx(POSTERIORS[0][2])
    assert all(np.isnan(values).sum() == 5 for values in astuple(found))
    assert np.isnan(posterior(np.nan, 1, Prior(1)).low)


def test_a_fit_needs_twenty_usable_experiments():
    assert fit_prior(np.zeros(19), np.ones(19)) is None
    assert fit_prior(np.zeros(21), np.array([1] * 19 + [0, np.nan])) is None
    prior = fit_prior(np.zeros(20), np.arange(1, 21))
    assert prior.scale == 10.5 and sum(prior.weights) == pytest.approx(1) and prior.weights[0] > DEFAULT_WEIGHTS[0]


@pytest.mark.parametrize(("effect", "curse"), CURSES)
def test_shrinking_at_least_halves_the_curse_of_an_underpowered_test(effect, curse):
    estimates = np.random.default_rng(1).normal(effect, 1, 40_000)
    winners = estimates[estimates > 1.96]
    assert winners.mean() - effect == pytest.approx(curse, abs=0.03)
    assert abs(posterior(winners, 1, Prior(1)).mean.mean() - effect) < curse / 2


@pytest.mark.parametrize("spread", [1, 2.8])
def test_a_fitted_prior_is_unbiased_and_covers_among_winners(spread):
    rng = np.random.default_rng(2)
    effects, ses = rng.normal(0, spread, 50_000), rng.lognormal(0, 0.3, 50_000)
    estimates = rng.normal(effects, ses)
    won = estimates > 1.96 * ses
    found = posterior(estimates[won], ses[won], fit_prior(estimates[:2000], ses[:2000]))
    assert abs(np.mean(found.mean - effects[won])) < 0.12
    assert np.mean((found.low < effects[won]) & (effects[won] < found.high)) == pytest.approx(0.95, abs=0.02)
