"""Welch's test against R's t.test, Fieller's interval against root finding in mpmath, and the skew correction."""

import numpy as np
import pytest
from scipy.special import ndtri

from twyman.stats import skew
from twyman.stats.inference import compare, compare_means, fieller, welch_p
from twyman.stats.means import Means
from twyman.stats.moments import Moments


def by_arm(*values):
    return np.array(values, dtype=float).reshape(1, 1, -1, 1)


def compared(*arms):
    parts = [Moments.of(np.array(arm, dtype=float)[:, None], 1).reshape(1, 1, 1, 1) for arm in arms]
    moments = Moments.concatenate(parts, axis=2)
    return compare(moments, moments, by_arm(*map(np.count_nonzero, arms)))


def lift_limits(control, treatment):
    """Each arm is (mean, variance of the mean)."""
    means = Means.plain(by_arm(1000, 1000), *map(by_arm, control, treatment))
    return [limit.item() for limit in fieller(compare_means(means).raw, ndtri(0.975))]


def test_welch():
    comparison = compared([1, 2, 4, 7, 11, 0, 0, 3], [5, 9, 14, 2, 20, 8])
    raw = comparison.raw
    found = [each.item() for each in (raw.z, raw.freedom, welch_p(raw))]
    assert found == pytest.approx([2.07887665581335, 7.58200151510149, 0.0731559337167949], abs=1e-9)
    reach = comparison.critical(ndtri(0.975)) * raw.se
    interval = [(raw.difference + side * reach).item() for side in (-1, 1)]
    assert interval == pytest.approx([-0.739939714446389, 13.0732730477797], abs=1e-9)


@pytest.mark.parametrize(
    ("control", "treatment", "limits"),
    [
        ((1.0, 0.003), (1.2, 0.004), [0.033631687758018086, 0.3943492789450386]),
        ((0.1, 9e-7), (0.105, 1e-6), [0.02269165643343948, 0.07803463038375254]),
    ],
)
def test_fieller(control, treatment, limits):
    assert lift_limits(control, treatment) == pytest.approx(limits, abs=1e-9)


@pytest.mark.parametrize("control", [(0.0, 0.01), (-8.0, 0.01), (0.19, 0.01)])
def test_there_is_no_lift_unless_the_control_is_clearly_positive(control):
    assert np.isnan(lift_limits(control, (1.0, 0.01))).all()


@pytest.mark.parametrize("skewness", [-0.3, -1e-12, 0, 0.05, 0.3])
def test_the_skew_correction_has_an_exact_inverse(skewness):
    z = np.linspace(-5, 5, 21)
    assert skew.uncorrected(skew.corrected(z, skewness), skewness) == pytest.approx(z, abs=1e-12)


def test_both_intervals_touch_zero_exactly_at_the_p_value():
    random = np.random.default_rng(1)
    comparison = compared(random.lognormal(0, 1, 2000), random.lognormal(0.2, 1, 200))
    critical = comparison.critical(comparison.z)
    assert comparison.skewness.item() > 0.1
    assert [comparison.interval(critical)[0].item(), comparison.lift(critical)[1].item()] == pytest.approx(
        [0, 0], abs=1e-9
    )
