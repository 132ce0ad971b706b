import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import finding, table
from checks.effects import METRICS, raised, spending, store, verdict
from history.pasts import noise, summaries, summary

SHOP = store()


@pytest.mark.parametrize(("oec", "seconds", "every"), [("revenue", 0, 1), ("orders", 2, 1), ("revenue", 1, 3)])
def test_orders_logged_twice_are_found_with_no_bound(oec, seconds, every):
    copies = SHOP.events[SHOP.treated("order")][::every]
    report = SHOP.having(SHOP.events, copies.assign(timestamp=copies.timestamp + pd.Timedelta(seconds=seconds)))
    report = report.analyze(oec=oec)
    found = finding(report, "twyman")
    assert "logged twice in B" in found.message
    assert found.chart.lines[0].values == pytest.approx((0, 1 / (every + 1)), abs=0.01)
    assert verdict(report) == "replicate"


@pytest.mark.parametrize(("factor", "words"), [(100, "100 times"), (0.001, "1,000 times"), (2, "twice as large")])
def test_a_constant_factor_either_way(factor, words):
    assert words in finding(SHOP.scaled(SHOP.treated("order"), factor).analyze(oec="revenue"), "twyman").message


def test_a_metric_that_one_arm_lacks():
    assert "all but absent in B" in finding(store(error=0.01).analyze(oec="errors"), "twyman").message


@pytest.mark.parametrize("factor", [1.3, 2])
def test_a_genuine_large_lift_ships_even_when_times_are_only_days(factor):
    shop = store(order=factor)
    daily = shop.having(shop.events.assign(timestamp=shop.events.timestamp.dt.floor("D") + pd.Timedelta(hours=23)))
    assert verdict(shop.analyze(oec="revenue")) == verdict(daily.analyze(oec="orders")) == "ship"


def test_a_table_that_doubled_is_told_from_one_with_twice_the_buyers():
    rows = spending(0)
    doubled = rows.assign(spend=rows.spend * np.where(rows.variant == "B", 2, 1))
    assert verdict(twyman.analyze(doubled, oec="spend")) == "replicate"
    assert verdict(twyman.analyze(spending(0, more_buyers=2), oec="spend")) == "ship"


def test_the_metrics_own_bound_comes_before_the_experiments():
    shop, lenient = store(order=1.3), {"revenue": METRICS["revenue"] | {"plausible": "60%"}}
    report = shop.analyze(oec="revenue", diagnostics="orders", plausible="10%")
    assert ([each.metric for each in raised(report, "twyman")], verdict(report)) == (["revenue"], "replicate")
    assert verdict(shop.analyze(lenient, oec="revenue", plausible="10%")) == "ship"


def test_noise_beyond_the_bound_is_not_doubted():
    assert finding(SHOP.analyze(oec="revenue", plausible="0.001%"), "twyman").status == "pass"


@pytest.mark.parametrize(
    ("lift", "spread", "status"), [(0.04, 1, "pass"), (0.2, 1, "warn"), (-0.2, 1, "warn"), (0.2, 12, "pass")]
)
def test_history_says_what_is_too_large(lift, spread, status):
    history = summaries(y=spread * noise(0, 40))
    report = twyman.analyze(summary("now", y=lift), summary=True, oec="y", history=history)
    assert finding(report, "twyman").status == status


@pytest.mark.parametrize(("variance", "decision"), [(4.0, "replicate"), (2.0, "ship")])
def test_a_summary_that_doubled_is_doubted_if_its_spread_doubled_too(variance, decision):
    rows = summary("now", y=1.0).assign(variance=[1.0, variance])
    assert twyman.analyze(rows, summary=True, oec="y").verdicts["B"].verdict == decision


def test_a_raw_mean_that_a_whale_doubles_is_not_taken_for_double_counting():
    spend = np.where(np.arange(20_000) % 4, 0, np.random.default_rng(0).lognormal(0, 1, 20_000))
    more = spend * 1.3
    more[0] += 0.7 * spend.sum()
    report = twyman.analyze(table(A={"spend": spend}, B={"spend": more}), oec="spend")
    assert report.verdicts["B"].verdict == "ship"
