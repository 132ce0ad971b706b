import numpy as np
import pytest

from twyman.stats.anytime import harm_critical, harm_p, running_critical, running_p, sequence_critical, sequence_p

pytestmark = pytest.mark.filterwarnings("error")

# From gbstats 0.8.0, at 0.05.
HALF_WIDTHS = [
    (40000, 5000, 3.212157829924239),
    (400000, 5000, 3.530736178795319),
    (4000000, 5000, 3.8405709836586293),
    (40000, 40000, 3.035208990376252),
    (40000, 20000, 3.061477218867416),
    (2000, 20000, 3.8550546335303113),
]


def null_paths(n, runs=10_000):
    steps = np.random.default_rng(1).normal(size=(runs, len(n))) * np.sqrt(np.diff(n, prepend=0))
    return np.cumsum(steps, axis=1) / np.sqrt(n)


@pytest.mark.parametrize(("n", "tuning", "expected"), HALF_WIDTHS)
def test_sequence_matches_gbstats(n, tuning, expected):
    assert sequence_critical(n, tuning, 0.05) == pytest.approx(expected, abs=1e-8)
    assert sequence_p(-expected, n, tuning) == pytest.approx(0.05)


@pytest.mark.parametrize("alpha", [0.2, 0.005, 1e-9])
def test_p_values_agree_with_critical_values(alpha):
    n = np.logspace(0, 12, 200)
    assert sequence_p(sequence_critical(n, 5000, alpha), n, 5000, alpha) == pytest.approx(alpha, rel=1e-9, abs=0)
    assert harm_p(harm_critical(n, alpha), n) == pytest.approx(2 * alpha, rel=1e-9, abs=0)


def test_harm_p_is_the_inverse_of_the_mean_likelihood_ratio():
    u = 5000 / 10.0 ** np.arange(1, 8)
    assert harm_p(-4, 5000) == pytest.approx(1 / np.mean(np.exp(16 * u / (2 * (1 + u))) / np.sqrt(1 + u)))


def test_the_alarm_hardly_depends_on_the_sample_size():
    n = np.logspace(3, 8, 11)
    assert harm_critical(n, 0.004) == pytest.approx(4.0, abs=0.15)
    assert harm_critical(n, 0.0004) == pytest.approx(4.6, abs=0.15)


def test_extreme_and_missing_inputs():
    z, expected = np.array([0, 1e3, -1e300, np.inf, np.nan]), pytest.approx([1, 0, 0, 0, np.nan], nan_ok=True)
    assert harm_p(z, 1000) == expected and sequence_p(z, 1000, 1000) == expected
    assert harm_p(5, 0) == pytest.approx(1) and sequence_p(5, 0, 1000) == 1
    n, expected = np.array([0, np.nan]), pytest.approx([np.inf, np.nan], nan_ok=True)
    assert harm_critical(n, 0.004) == expected and sequence_critical(n, 1000, 0.05) == expected


def test_constant_watching_keeps_the_error_rates():
    n = np.geomspace(100, 1e7, 400)
    z = null_paths(n)
    assert 0.01 < (np.abs(z) >= sequence_critical(n, 5000, 0.05)).any(1).mean() < 0.05
    assert 0 < (z <= -harm_critical(n, 0.004)).any(1).mean() < 0.004


@pytest.mark.parametrize("maturity", [1e-6, 0.01, 1, 2])
def test_a_running_test_sees_from_its_first_minutes_and_its_interval_agrees_with_its_p_value(maturity):
    critical = running_critical(maturity, 5000, 0.05)
    assert 3 < critical < 4.2
    assert running_p(critical, maturity, 5000) == pytest.approx(0.05)
