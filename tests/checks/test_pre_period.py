import numpy as np
import pytest
from scipy.special import ndtri

import twyman
from analysis.support import START, at, finding
from checks.effects import spending, store, verdict
from twyman.stats.balance import Sample, gap


@pytest.mark.parametrize("oec", ["revenue", "bought"])
def test_arms_that_bought_differently_before_are_blocked(oec):
    report = store(before={"order": 1.3}, order=1.3).analyze(oec=oec)
    found = finding(report, "pre_period")
    assert (found.status, found.metric, verdict(report), report.results) == ("block", oec, "invalid", ())


def test_the_figures_are_those_from_before_the_start():
    shop = store(before={"error": 2})
    before = shop.events[(shop.events.timestamp < START) & (shop.events.event == "error")]
    shares = before.groupby("variant").user_id.nunique() / shop.seen.variant.value_counts()
    report = shop.analyze({"failed": {"kind": "conversion", "where": "event = 'error'"}}, diagnostics="failed")
    assert finding(report, "pre_period").chart.lines[0].values == pytest.approx((shares.A, shares.B))


@pytest.mark.parametrize("oec", ["load_time", "load_p75", "order_value", "basket"])
def test_means_quantiles_and_ratios_that_differed_all_along(oec):
    shop = store()
    found = finding(shop.scaled(shop.events.variant == "B", 1.2).analyze(oec=oec), "pre_period")
    assert (found.status, found.metric) == ("block", oec)


def test_activity_of_any_kind_counts():
    assert "events for each unit" in finding(store(before={"view": 1.3}).analyze(oec="revenue"), "pre_period").message


def test_a_treatment_that_changes_who_has_a_value_is_not_blocked():
    shop = store(order=4)
    report = shop.scaled(shop.treated("order"), 1.2).analyze(oec="order_size")
    assert finding(report, "pre_period").status == "pass"


def test_a_ramp_that_meets_other_units_is_not_blocked():
    shop = store()
    activity = shop.events[shop.events.timestamp < START].user_id.value_counts()
    early = shop.seen.user_id.map(activity) > 5
    seen = shop.seen.assign(timestamp=np.where(early, at(1), at(days=4)))
    seen = seen[~early | (seen.variant == "A") | (seen.user_id % 9 == 0)]
    plan = {"variants": {"A": 9, "B": 1}, "phases": [{"start": at(days=3), "weights": {"A": 1, "B": 1}}]}
    assert finding(type(shop)(seen, shop.events).analyze(oec="views", **plan), "pre_period").status == "pass"


@pytest.mark.parametrize("gaps", [False, True])
def test_the_covariates_of_a_table_are_named(gaps):
    rng, rows = np.random.default_rng(0), spending(0, 6000)
    treated = rows.variant == "B"
    rows = rows.assign(age=rng.normal(40, 9, 6000), land=rng.choice(["fr", "fr", "de", "it"], 6000))
    rows = rows.assign(spend=rows.spend.mask(gaps & treated & (rows.age > 45)))

    def found(**changed):
        report = twyman.analyze(rows.assign(**changed), oec="spend", covariates="age,land", empty="skip")
        return finding(report, "pre_period")

    assert found().status == "pass"
    assert ": age was" in found(age=rows.age + 2 * treated).message
    assert "the share with no age" in found(age=rows.age.mask(treated & (rows.index < 500))).message
    assert "land = it" in found(land=rows.land.mask(treated & (rows.index < 900), "it")).message


def test_with_no_past_it_says_what_it_needs():
    assert "--covariates" in finding(twyman.analyze(spending(0, 500), oec="spend"), "pre_period").message


@pytest.mark.parametrize("small", [100, 500])
def test_sparse_skewed_data_hold_the_level_at_any_split(small):
    rng = np.random.default_rng(1)
    values = (rng.random((8000, 1000)) < 0.04) * rng.lognormal(0, 1.5, (8000, 1000))
    z = [
        gap(
            Sample(
                np.array([[1000 - small, small]]),
                np.array([[a.mean(), b.mean()]]),
                np.array([[a.var() * len(a), b.var() * len(b)]]),
            )
        ).z
        for a, b in zip(values[:, small:], values[:, :small], strict=True)
    ]
    assert np.mean(np.abs(z) > -ndtri(0.0005)) <= 0.001
