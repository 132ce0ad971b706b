import numpy as np
import pytest
from scipy.special import ndtri

from twyman.stats.spending import RESERVE, boundaries, futility_line, information, spent, steady_boundaries

pytestmark = pytest.mark.filterwarnings("error")

# From gsDesign 3.9.0, at a two-sided 0.05.
CUBIC = [
    (np.arange(1, 3) / 2, ("2.73437 1.98253")),
    (np.arange(1, 6) / 5, ("3.54008 2.97431 2.60451 2.30636 2.04548")),
    (
        np.arange(1, 15) / 14,
        (
            "4.28564 3.82468 3.54496 3.33136 3.15356 2.99869 2.85989 2.73304 2.61540 2.50506 2.40063 2.30106 "
            "2.20551 2.11332"
        ),
    ),
    (
        np.arange(1, 29) / 28,
        (
            "4.72708 4.31134 4.06691 3.88399 3.73410 3.60534 3.49147 3.38871 3.29463 3.20750 3.12609 3.04948 "
            "2.97694 2.90791 2.84192 2.77860 2.71765 2.65880 2.60183 2.54654 2.49277 2.44039 2.38925 2.33925 "
            "2.29030 2.24229 2.19515 2.14881"
        ),
    ),
    ([0.1, 0.35, 0.6, 1], ("4.05563 3.07534 2.58730 1.99789")),
    ([0.2, 0.45, 0.5, 0.9, 1], ("3.54008 2.85609 2.85244 2.12488 2.06776")),
]
DEFAULT_RULE = [
    (14, range(7, 15), 1, ("2.75121 2.72002 2.61995 2.51658 2.41586 2.31867 2.22487 2.13412")),
    (
        21,
        range(7, 22),
        1,
        (
            "3.12812 3.11714 3.03240 2.94395 2.85807 2.77577 2.69698 2.62142 2.54873 2.47861 2.41075 2.34491 "
            "2.28086 2.21842 2.15740"
        ),
    ),
    (
        28,
        range(7, 29),
        1,
        (
            "3.37350 3.37345 3.29676 3.21606 3.13780 3.06304 2.99174 2.92362 2.85837 2.79569 2.73529 2.67695 "
            "2.62046 2.56563 2.51231 2.46036 2.40965 2.36008 2.31155 2.26397 2.21726 2.17135"
        ),
    ),
    (14, [7, 8, 12, 14], 1, ("2.75121 2.72002 2.22460 2.08221")),
    (
        14,
        range(7, 29),
        1,
        (
            "2.75121 2.72002 2.61995 2.51658 2.41586 2.31867 2.22487 2.13412 2.57655 2.74574 2.85837 2.94335 "
            "3.01164 3.06868 3.11761 3.16041 3.19842 3.23259 3.26359 3.29196 3.31808 3.34229"
        ),
    ),
    (14, range(7, 15), 2, ("2.75121 2.78571 2.69834 2.60227 2.50717 2.41473 2.32512 2.23810")),
]


def numbers(text):
    return [float(word) for word in text.split()]


def crossing_rate(rng, info, critical, runs=100_000):
    walks = np.cumsum(rng.normal(size=(runs, len(info))) * np.sqrt(np.diff(info, prepend=0)), axis=1)
    return (np.abs(walks) >= critical * np.sqrt(info)).any(1).mean()


@pytest.mark.parametrize(("fractions", "expected"), CUBIC)
def test_cubic_spending_matches_gsdesign(fractions, expected):
    without_reserve = 0.05 / (1 - RESERVE)
    assert boundaries(fractions, fractions, 1, without_reserve) == pytest.approx(numbers(expected), abs=3e-5)


@pytest.mark.parametrize(("planned", "days", "exponent", "expected"), DEFAULT_RULE)
def test_default_rule_matches_gsdesign(planned, days, exponent, expected):
    days = np.array(days)
    assert boundaries(days, days**exponent, planned, 0.05) == pytest.approx(numbers(expected), abs=3e-5)


def test_spending_keeps_a_reserve_that_never_runs_out():
    assert spent(np.array([0, 0.5, 1, 2, 1e9]), 0.05) == pytest.approx([0, 0.00296875, 0.02375, 0.024375, 0.025])


def test_information_follows_the_fastest_clock():
    days, units, variances = np.array([7, 14, 15, 16]), np.array([10, 11, 33, 33]), np.array([1, 1, 0.5, 2])
    assert information(days, units, variances) == pytest.approx([1, 2, 6, 24])
    assert information(days, units, np.stack([variances, variances]))[1] == pytest.approx([1, 2, 6, 24])


def test_information_passes_over_undefined_clocks():
    days = np.arange(7, 11)
    assert information(days, np.array([0, 1, 1, 1]), np.array([np.nan, np.nan, 0, 2])) == pytest.approx(days / 7)


def test_later_looks_never_change_earlier_boundaries():
    rng = np.random.default_rng(1)
    days, info = 7 + np.cumsum(rng.uniform(0.01, 3, 12)), np.cumprod(1 + 10 ** rng.uniform(-5, 1, 12))
    whole = boundaries(days, info, 14, 0.05)
    for looks in range(12):
        assert np.array_equal(boundaries(days[:looks], info[:looks], 14, 0.05), whole[:looks])


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-12, 1e-60])
def test_huge_steps_make_looks_independent(alpha):
    days = np.arange(7, 18)
    so_far = spent(days / 14, alpha)
    budgets = np.diff(so_far, prepend=0)
    expected = -ndtri(budgets / (1 - 2 * (so_far - budgets)))
    assert boundaries(days, 1e20 ** (days - 7.0), 14, alpha) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("alpha", [0.05, 1e-12])
def test_looks_with_no_new_information_are_slightly_conservative(alpha):
    days = np.arange(7, 15)
    excess = boundaries(days, np.ones(8), 14, alpha) + ndtri(spent(days / 14, alpha))
    assert excess.min() > -1e-6 and excess.max() < 0.01


def test_a_look_with_nothing_to_spend_cannot_win_and_costs_nothing():
    days = np.array([0, 7, 7, 8])
    assert boundaries(days, days, 14, 0.05) == pytest.approx([np.inf, 2.75121, np.inf, 2.72002], abs=1e-5)


@pytest.mark.parametrize(("planned", "last", "exponent"), [(14, 14, 1), (14, 42, 1), (28, 28, 3)])
def test_false_positives_are_what_was_spent(planned, last, exponent):
    days = np.arange(7.0, last + 1)
    critical = boundaries(days, days**exponent, planned, 0.05)
    rate = crossing_rate(np.random.default_rng(2), days**exponent, critical)
    assert rate == pytest.approx(2 * spent(last / planned, 0.05), abs=0.002)


def test_four_hundred_looks_keep_the_error_rate():
    rate = crossing_rate(np.random.default_rng(3), np.arange(7.0, 407), steady_boundaries(406, 0.05), runs=20_000)
    assert rate == pytest.approx(0.0475, abs=0.005)


def test_steady_boundaries_end_on_the_planned_day():
    assert steady_boundaries(14, 0.05)[[0, -1]] == pytest.approx([2.75121, 2.13412], abs=1e-5)
    assert len(steady_boundaries(9.5, 0.05)) == 4
    for short in (3, 7):
        assert steady_boundaries(short, 0.05) == pytest.approx([-ndtri(0.02375)])
    assert not steady_boundaries(14, 0.05).flags.writeable


def test_futility_is_advised_only_in_the_second_half():
    line = futility_line(np.array([6, 7, 13, 14, 20]), 14, 0.05)
    assert line == pytest.approx([np.nan, 0.0568, 1.5076, np.nan, np.nan], abs=1e-3, nan_ok=True)
