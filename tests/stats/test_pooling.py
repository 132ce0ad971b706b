import numpy as np
import pytest

from twyman.stats.pooling import fisher_p, pooled

pytestmark = pytest.mark.filterwarnings("error")

# From pchisq in R 4.5.3.
COMBINED = [
    ([0.029, 0.06], 0.0127957340884149),
    ([0.05, 0.05], 0.01747866136777),
    ([0.01, 0.2, 0.3], 0.0215617513248346),
    ([0.0145, 0.9855], 0.0749956486007981),
]


@pytest.mark.parametrize(("ps", "expected"), COMBINED)
def test_fisher_matches_r(ps, expected):
    assert fisher_p(ps) == pytest.approx(expected, abs=1e-10)


def test_fisher_at_the_edges():
    assert fisher_p([0.3]) == pytest.approx(0.3)
    assert fisher_p([0, 0.5]) == 0 and fisher_p([1, 1]) == 1
    assert np.isnan(fisher_p([np.nan, 0.5]))


def test_fisher_keeps_its_error_rate():
    runs = np.random.default_rng(1).uniform(size=(10_000, 2))
    assert np.mean([fisher_p(ps) < 0.025 for ps in runs]) == pytest.approx(0.025, abs=0.005)


def test_pooling_weights_by_precision():
    assert pooled([1, 6], [1, 2]) == pytest.approx((2, 0.8**0.5))


@pytest.mark.parametrize(("estimates", "ses"), [([], []), ([1, 2], [1, 0]), ([1, 2], [1, np.nan])])
def test_pooling_needs_positive_errors(estimates, ses):
    assert np.isnan(pooled(estimates, ses)).all()
