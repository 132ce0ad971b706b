import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import finding
from checks.effects import METRICS, raised, spending, store, verdict
from twyman.stats import tails
from twyman.stats.balance import Sample


def with_whales(rows, arm, count, size):
    rows = rows.copy()
    rows.loc[rows.index[rows.variant == arm][:count], "spend"] = size * np.linspace(1, 1.5, count)
    return twyman.analyze(rows, oec="spend")


@pytest.mark.parametrize(("count", "size"), [(1, 100_000), (6, 5000), (40, 2000)])
def test_a_gain_that_comes_from_a_few_units(count, size):
    report = with_whales(spending(1), "B", count, size)
    found = finding(report, "outliers")
    assert (found.status, found.metric, found.variant) == ("warn", "spend", "B")
    assert f"({count} in B and 0 in A)" in found.message
    assert verdict(report) != "ship"


def test_a_whale_spoils_a_capped_win_only_if_it_turns_the_sign():
    win = spending(2, more_buyers=1.4)
    assert raised(with_whales(win, "A", 1, 200_000), "outliers")
    assert verdict(with_whales(win, "A", 1, 5000)) == verdict(with_whales(win, "B", 1, 200_000)) == "ship"


def test_an_effect_that_the_cap_hides():
    rows = spending(3, 100_000)
    top = (rows.variant == "B") & (rows.spend > rows.spend[rows.spend > 0].quantile(0.99))
    report = twyman.analyze(rows.assign(spend=rows.spend * (1 + top)), oec="spend")
    assert "a cap of" in finding(report, "outliers").message


def test_a_pass_counts_the_capped_units_of_each_arm():
    report = twyman.analyze(spending(4), oec="spend")
    found, capped = finding(report, "outliers"), report.result("spend").estimate.capped
    assert (found.status, found.count) == ("pass", capped.control + capped.treatment)
    assert f"{capped.control} in A and {capped.treatment} in B" in found.message


@pytest.mark.parametrize("oec", ["revenue", "order_value"])
def test_an_uncapped_win_that_hangs_on_a_few_orders(oec):
    uncapped, shop = {oec: METRICS[oec] | {"cap": "none"}}, store()
    few = shop.treated("order") & (shop.treated("order").cumsum() <= 25)
    report = shop.scaled(few, 200).analyze(uncapped, oec=oec)
    assert report.result(oec).estimate.significant
    assert "cap: none" in finding(report, "outliers").remedy
    assert finding(shop.scaled(shop.treated("order"), 1.2).analyze(uncapped, oec=oec), "outliers").status == "pass"


def test_healthy_heavy_tails_are_quiet_with_an_effect_and_without():
    rng, alarms = np.random.default_rng(5), 0
    for lift in (1, 1.2):
        values = {f"m{n}": (rng.random(6000) < 0.2) * rng.lognormal(0, 1.5, 6000) for n in range(40)}
        rows = pd.DataFrame(values).mul(np.tile([1, lift], 3000), axis=0).assign(variant=np.tile(["A", "B"], 3000))
        alarms += len(raised(twyman.analyze(rows, oec=list(values)), "outliers"))
    assert alarms == 0


def test_the_excess_follows_from_raw_and_capped_moments():
    def sample(values):
        return Sample(np.array(len(values)), values.mean(), values.var() * len(values))

    raw = np.random.default_rng(6).lognormal(0, 1, 500)
    found = tails.excess(sample(raw), sample(np.minimum(raw, 4)), 4, (raw > 4).sum())
    wanted = sample(np.maximum(raw - 4, 0))
    assert (found.mean, found.second) == pytest.approx((wanted.mean, wanted.second))


def test_a_pareto_tail_has_gaps_no_more_often_than_the_level():
    sizes = -np.sort(-(1 + np.random.default_rng(7).pareto(1.2, (3000, 300))))
    assert 0.005 < np.mean([tails.apart(each[:131])[1] <= 0.05 for each in sizes]) <= 0.05
