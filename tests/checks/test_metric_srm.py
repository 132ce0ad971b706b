import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import at, finding
from checks.effects import raised, spending, store, verdict

SHOP = store()


@pytest.mark.parametrize("metric", ["load_time", "load_p75"])
def test_fast_loads_that_vanish_in_one_arm_spoil_the_load_time(metric):
    cached = SHOP.treated("view") & (SHOP.events.amount < 200)
    report = SHOP.having(SHOP.events[~cached]).analyze(oec="orders", diagnostics=metric)
    [found] = raised(report, "metric_srm")
    assert (found.metric, found.variant, found.spoils) == (metric, "B", (metric,))
    control, treatment = found.chart.lines[0].values
    assert treatment / control == pytest.approx(1 - cached.sum() / SHOP.treated("view").sum(), abs=0.05)


@pytest.mark.parametrize("metric", ["order_size", "basket"])
def test_a_decision_metric_over_other_buyers_is_flagged_and_a_still_diagnostic_is_not(metric):
    shop = store(1, order=1.3)
    assert raised(shop.analyze(oec=metric), "metric_srm")
    report = shop.analyze(oec="revenue", diagnostics=metric)
    assert finding(report, "metric_srm").status == "pass"
    assert verdict(report) == "ship"


def test_windows_and_phases_are_not_mistaken_for_loss():
    late = SHOP.seen.timestamp >= at(days=3)
    shop = type(SHOP)(SHOP.seen[late | (SHOP.seen.variant == "A") | (SHOP.seen.user_id % 4 == 0)], SHOP.events)
    metrics = {"slow": {"kind": "mean", "value": "amount", "where": "event = 'view'", "window": "9d"}}
    phases = [{"start": at(days=3), "weights": {"A": 1, "B": 1}}]
    report = shop.analyze(metrics, oec="slow", variants={"A": 4, "B": 1}, phases=phases)
    assert report.result("slow").units.pending
    assert finding(report, "metric_srm").status == "pass"


@pytest.mark.parametrize("cluster", [None, "town"])
def test_a_table_whose_cells_are_empty_more_often_in_one_arm(cluster):
    rows = spending(0, 4000, buyers=1).assign(town=np.arange(4000) % 400)
    for lost, status in [(rows.index % 10 < 2, "pass"), ((rows.variant == "B") & (rows.spend < 5), "warn")]:
        report = twyman.analyze(rows.assign(spend=rows.spend.mask(lost)), oec="spend", empty="skip", cluster=cluster)
        assert finding(report, "metric_srm").status == status


def test_a_summary_with_fewer_units_for_one_metric():
    rows = [("y", "A", 9000, 1, 1), ("y", "B", 9000, 1, 1), ("ms", "A", 5000, 9, 4), ("ms", "B", 4400, 9.3, 4)]
    summary = pd.DataFrame(rows, columns=["metric", "variant", "units", "mean", "variance"])
    assert finding(twyman.analyze(summary, summary=True, oec="y", metrics="ms"), "metric_srm").metric == "ms"


def test_an_arm_with_no_values_at_all():
    report = SHOP.having(SHOP.events[~SHOP.treated("view")]).analyze(oec="orders", diagnostics="load_time")
    assert "0.00% of units have a value in B" in finding(report, "metric_srm").message
