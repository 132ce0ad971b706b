"""Healthy metrics pass, and each kind of trouble is caught and named."""

import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import at, spec
from twyman.stats import calibration

SIZE = 3000
UNCAPPED = {"kind": "sum", "value": "amount", "cap": "none"}


def check(amounts, metric=UNCAPPED, *, variants=None, **plan):
    """One event a unit. The real arms are the first half and the second."""
    ids = np.arange(len(amounts))
    seen = pd.DataFrame({"user_id": ids, "variant": np.where(ids < len(ids) / 2, "A", "B"), "timestamp": at(1)})
    happened = pd.DataFrame({"user_id": ids, "timestamp": at(2), "amount": amounts})
    plan = spec({"it": metric}, variants=variants or {"A": 1, "B": 1}, **plan)
    return twyman.aa(plan, frames={"exposures": seen, "events": happened}).metrics["it"]


@pytest.fixture
def random():
    return np.random.default_rng(5)


def assert_healthy(found):
    assert (found.status, found.cause, found.withheld) == ("pass", None, 0)
    assert 0.03 < found.false_positive_rate < 0.075 and found.uniformity_p > 0.001
    assert found.interval[0] < found.false_positive_rate < found.interval[1]
    assert found.false_win_rate + found.false_loss_rate == pytest.approx(found.false_positive_rate)
    assert sum(found.histogram) == found.tested == 1000 and found.histogram[0] == round(
        found.false_positive_rate * 1000
    )


def test_a_real_effect_does_not_count_as_false(random):
    assert_healthy(check(random.normal(10, 1, SIZE) + 5 * (np.arange(SIZE) >= SIZE / 2)))


def test_large_values_that_differ_little(random):
    assert_healthy(check(random.normal(1e9, 1, SIZE)))


def test_a_rare_conversion_passes_although_its_p_values_come_in_steps():
    assert_healthy(check(1.0 * (np.arange(SIZE) % 60 == 0), {"kind": "conversion", "where": "amount > 0"}))


def test_a_small_arm_among_more_units_than_buckets(random):
    assert_healthy(check(random.normal(10, 1, 30_000), variants={"A": 99, "B": 1}))


def test_three_variants(random):
    assert_healthy(check(random.normal(10, 1, SIZE), variants={"A": 2, "B": 1, "C": 1}))


def test_a_smooth_quantile(random):
    assert_healthy(check(random.normal(10, 1, 20_000), {"kind": "quantile", "value": "amount", "q": 0.5}))


def test_one_dominant_unit_fails_until_it_is_capped(random):
    amounts = np.r_[1e6, random.exponential(10, SIZE)]
    found = check(amounts)
    assert (found.status, found.cause) == ("fail", "dominant_unit") and found.uniformity_p < 1e-9
    assert "100% of the variance" in found.message and "cap" in found.remedy
    assert_healthy(check(amounts, {"kind": "sum", "value": "amount"}))


def test_skew_with_unequal_arms_is_withheld_where_a_plain_test_goes_wrong(random):
    found = check(random.exponential(1, SIZE) ** 3, variants={"A": 98, "B": 2})
    assert (found.status, found.cause) == ("withheld", "skew") and found.raw_false_positive_rate > 0.1


@pytest.mark.parametrize(("share", "cause"), [(0.005, "few_units"), (0, "constant"), (1, "constant")])
def test_too_little_to_test(share, cause):
    found = check(0.1 * (np.arange(SIZE) < share * SIZE))
    assert (found.status, found.cause, found.withheld, found.false_positive_rate) == ("withheld", cause, 1, None)


@pytest.mark.parametrize(("spread", "status"), [(0.5, "withheld"), (15, "fail")])
def test_a_quantile_of_rounded_values(random, spread, status):
    found = check(random.normal(100, spread, SIZE).round(), {"kind": "quantile", "value": "amount", "q": 0.5})
    assert (found.status, found.cause) == (status, "ties")


def test_a_quantile_of_no_events():
    found = check(np.ones(50), {"kind": "quantile", "value": "amount", "q": 0.5, "where": "amount > 5"})
    assert (found.status, found.tested) == ("withheld", 0)


def test_the_uniformity_test_keeps_its_level_and_sees_a_wrong_scale(random):
    def rejected(draw):
        return np.mean([calibration.uniformity(draw(), random)[1] < 0.05 for _ in range(400)])

    assert 0.02 < rejected(lambda: random.normal(size=1000)) < 0.08
    assert rejected(lambda: (random.binomial(40, 0.5, 1000) - 20) / np.sqrt(10)) < 0.1
    assert rejected(lambda: random.normal(0, 1.2, 1000)) > 0.95


def test_the_interval_is_clopper_and_pearsons():
    assert calibration.rate_interval(50, 1000) == pytest.approx((0.03734, 0.06539), abs=1e-5)
    assert calibration.rate_interval(0, 100) == pytest.approx((0, 0.03622), abs=1e-5)
