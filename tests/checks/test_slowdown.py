import pytest

import twyman
from analysis.support import bell, finding, table
from checks.effects import store


def slowed(factor, **factors):
    shop = store(**factors)
    return shop.scaled(shop.treated("view"), factor)


@pytest.mark.parametrize(("order", "words"), [(0.8, "reason for the loss"), (1, "hiding a gain"), (1.3, "Even so")])
def test_a_slower_treatment_is_set_beside_its_oec(order, words):
    found = finding(slowed(1.1, order=order).analyze(oec="orders", latency="load_p75"), "slowdown")
    assert (found.status, found.metric, found.variant, found.spoils) == ("warn", "load_p75", "B", ())
    assert words in found.message


@pytest.mark.parametrize("factor", [1, 0.8])
def test_as_fast_or_faster_passes(factor):
    assert finding(slowed(factor).analyze(oec="orders", latency="load_time"), "slowdown").status == "pass"


def test_a_plain_latency_stands_in_and_says_so():
    found = finding(slowed(1.1).analyze(oec="orders", diagnostics="load_time,errors"), "slowdown")
    assert (found.status, found.metric) == ("warn", "load_time")
    assert "Nothing is named under `latency`" in found.message


@pytest.mark.parametrize(
    ("name", "status"),
    [("latency", "warn"), ("pageLoadMs", "warn"), ("failed_downloads", "skipped"), ("items", "skipped")],
)
def test_which_columns_of_a_table_are_latencies(name, status):
    rows = table(A={name: bell(500, 10)}, B={name: bell(500, 11)})
    assert finding(twyman.analyze(rows, metrics=name, goals={name: "decrease"}), "slowdown").status == status


def test_a_slowdown_that_lost_events_may_explain_points_to_them():
    shop = store()
    lost = shop.having(shop.events[~(shop.treated("view") & (shop.events.amount < 200))])
    assert "`metric_srm`" in finding(lost.analyze(oec="orders", latency="load_time"), "slowdown").message
