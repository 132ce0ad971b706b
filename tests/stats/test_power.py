import math

import numpy as np
import pytest

from twyman.stats.power import Design, detectable_effect, power_at, split_cost, units_needed
from twyman.stats.spending import futility_line, steady_boundaries

pytestmark = pytest.mark.filterwarnings("error")

# From R 4.5.3: power.t.test(strict=TRUE), power.prop.test and pt(ncp=).
T_TESTS = [
    (0.5, 1, 0.05, 0.8, 63.7656101909419),
    (0.1, 1, 0.05, 0.8, 1570.73304301379),
    (0.02, 1, 0.05, 0.9, 52538.0574290918),
    (0.03, 6, 0.01, 0.8, 934319.110611221),
]
PROPORTIONS = [
    (0.05, 0.0525, 122123.465283175),
    (0.1, 0.11, 14750.790469045),
    (0.02, 0.022, 80681.3802824084),
]
POWERS = [
    (10, 10, 1, 0.562006646586232),
    (64, 64, 0.5, 0.801459557922327),
    (20, 180, 0.5, 0.560059253580899),
    (1000, 1000, 0.1, 0.608366705809079),
    (50, 50, 0, 0.0500000000000001),
]
# The normal approximation, for an effect of 0.02 standard deviations.
UNEQUAL = [
    (0.5, 78488.79734349089),
    (0.1, 218024.43706525245),
    (0.01, 1982040.3369568405),
]


@pytest.mark.parametrize(("effect", "sd", "alpha", "power", "per_arm"), T_TESTS)
def test_sizes_match_r(effect, sd, alpha, power, per_arm):
    design = Design(sd**2, alpha=alpha)
    assert units_needed(design, effect, power) / 2 == pytest.approx(per_arm, abs=0.01)
    assert detectable_effect(design, 2 * per_arm, power) == pytest.approx(effect, rel=1e-6)


@pytest.mark.parametrize(("control", "treatment", "per_arm"), PROPORTIONS)
def test_proportions_match_r_with_the_variance_at_the_midpoint(control, treatment, per_arm):
    rate = (control + treatment) / 2
    assert units_needed(Design(rate * (1 - rate)), treatment - control, 0.8) / 2 == pytest.approx(per_arm, abs=2.5)


@pytest.mark.parametrize(("control", "treatment", "effect", "expected"), POWERS)
def test_power_matches_the_noncentral_t(control, treatment, effect, expected):
    units = control + treatment
    assert power_at(Design(1, control / units, treatment / units), effect, units) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("share", "units"), UNEQUAL)
def test_unequal_splits(share, units):
    assert units_needed(Design(1, 1 - share, share), 0.02, 0.8) == pytest.approx(units, rel=1e-4)
    assert split_cost(1 - share, share) == pytest.approx(units / UNEQUAL[0][1])


def test_other_arms_take_units_too():
    assert units_needed(Design(1, 1 / 3, 1 / 3), 0.1, 0.8) == pytest.approx(1.5 * units_needed(Design(1), 0.1, 0.8))
    assert split_cost(1 / 3, 1 / 3, arms=3) == pytest.approx(1)


def test_one_side_looks_in_the_direction_of_the_effect():
    assert units_needed(Design(1, sides=1), -0.01, 0.8) == pytest.approx(
        4 * (1.644854 + 0.841621) ** 2 / 1e-4, rel=1e-4
    )


@pytest.mark.parametrize("units", [5, 30, 1e4, 1e12])
@pytest.mark.parametrize("alpha", [0.05, 1e-4])
def test_the_three_questions_agree(units, alpha):
    design = Design(3, alpha=alpha, sequential=True)
    effect = detectable_effect(design, units, 0.9)
    assert power_at(design, effect, units) == pytest.approx(0.9)
    assert units_needed(design, effect, 0.9) == pytest.approx(units, rel=1e-5)


def test_power_rises_smoothly_into_the_far_tail():
    powers = [power_at(Design(1), effect, 1000) for effect in np.geomspace(1e-6, 1e6, 300)]
    assert np.diff(powers).min() > -1e-12 and powers[-1] == 1


def test_questions_without_an_answer():
    assert units_needed(Design(1), 0, 0.8) == units_needed(Design(1), 1, 1) == math.inf
    assert units_needed(Design(1), 1000, 0.8) == 4
    assert detectable_effect(Design(1), 100, 0.01) == 0
    assert math.isnan(detectable_effect(Design(1), 3, 0.8))
    assert math.isnan(units_needed(Design(0), 1, 0.8)) and math.isnan(units_needed(Design(1), math.nan, 0.8))


@pytest.mark.parametrize("planned", [14, 28])
def test_the_sequential_allowance_keeps_the_power_when_futility_is_followed(planned):
    units = units_needed(Design(1, sequential=True), 0.02, 0.8)
    assert units == pytest.approx(1.1 * units_needed(Design(1), 0.02, 0.8))
    days = np.arange(1, planned + 1)
    daily = np.random.default_rng(1).normal(0.02 * np.sqrt(units / 4 / planned), 1, (50_000, planned))
    z = (daily.cumsum(1) / np.sqrt(days))[:, 6:]
    given_up = np.logical_or.accumulate(z < futility_line(days[6:], planned, 0.05), axis=1)
    assert ((z >= steady_boundaries(planned, 0.05)) & ~given_up).any(1).mean() == pytest.approx(0.8, abs=0.012)
