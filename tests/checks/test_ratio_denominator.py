import numpy as np
import pandas as pd

import twyman
from analysis.support import finding
from checks.effects import raised, store, verdict


def test_click_through_falls_while_clicks_rise():
    [found] = raised(store(view=1.8, link=1.15).analyze(oec="orders", diagnostics="ctr"), "ratio_denominator")
    assert (found.metric, found.variant, found.spoils) == ("ctr", "B", ("ctr",))
    assert all(words in found.message for words in ("ctr fell", "views rose", "clicks rose"))
    assert found.chart.labels == ("ctr", "clicks", "views")


def test_a_ratio_that_wins_by_its_denominator_does_not_ship_and_one_that_wins_by_its_numerator_does():
    assert verdict(store(view=0.85).analyze(oec="ctr")) == "inconclusive"
    assert verdict(store(link=1.2).analyze(oec="ctr")) == "ship"


def test_more_orders_of_the_same_value_are_no_fault():
    found = finding(store(order=1.3).analyze(oec="revenue", diagnostics="order_value"), "ratio_denominator")
    assert found.status == "pass"
    assert "denominator of order_value moved" in found.message


def test_the_rows_of_a_cluster_are_a_denominator():
    rng = np.random.default_rng(0)
    for more, status in [(0, "pass"), (2, "warn")]:
        user = np.repeat(np.arange(2000), 1 + rng.poisson(4 + more * (np.arange(2000) % 2)))
        rows = pd.DataFrame(
            {"user": user, "variant": np.where(user % 2, "B", "A"), "click": rng.random(len(user)) < 0.2}
        )
        assert finding(twyman.analyze(rows, oec="click", cluster="user"), "ratio_denominator").status == status


def test_many_ratios_fold_into_a_few_findings_that_spoil_them_all():
    ratios = {f"r{n}": {"kind": "ratio", "numerator": "clicks", "denominator": "views"} for n in range(9)}
    found = raised(store(units=2000, view=2).analyze(ratios, diagnostics=list(ratios)), "ratio_denominator")
    assert len(found) == 6
    assert {name for each in found for name in each.spoils} == set(ratios)
