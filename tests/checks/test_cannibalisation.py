import pytest

from analysis.support import finding
from checks.effects import METRICS, store

RATES = {"banner_rate": {"kind": "ratio", "numerator": "banner", "denominator": "views", "parent": "ctr"}}


@pytest.mark.parametrize("oec", ["banner", "banner_rate"])
def test_clicks_that_only_shifted(oec):
    report = store(banner=1.6, link=0.8).analyze(RATES, oec=oec)
    found = next(each for each in report.findings if each.check == "cannibalisation")
    assert (found.status, found.metric, found.variant, found.spoils) == ("warn", oec, "B", ())
    assert found.chart.lines[0].values == pytest.approx((0.6, -0.2, 0), abs=0.1)


@pytest.mark.parametrize("factors", [{}, {"banner": 1.6}, {"banner": 2, "link": 0.92}, {"banner": 0.5, "link": 0.8}])
def test_new_clicks_or_no_gain_are_no_fault(factors):
    assert finding(store(**factors).analyze(oec="banner"), "cannibalisation").status == "pass"


def test_a_parent_too_noisy_to_tell_is_no_fault():
    wide = {"all": {"kind": "count"}, "errors": METRICS["errors"] | {"goal": "increase", "parent": "all"}}
    for seed in range(3):
        report = store(seed, units=3000, error=1.6).analyze(wide, oec="errors")
        assert finding(report, "cannibalisation").status == "pass"


def test_a_parent_in_other_units_must_itself_fall():
    metrics = {"orders": METRICS["orders"] | {"parent": "order_size"}}
    shop = store(order=1.3)
    assert finding(shop.analyze(metrics, oec="orders"), "cannibalisation").status == "pass"
    cheaper = shop.scaled(shop.treated("order"), 0.8).analyze(metrics, oec="orders")
    assert "order_size fell" in finding(cheaper, "cannibalisation").message
