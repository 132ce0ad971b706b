"""Triggered analysis, against the same figures worked out in pandas."""

import numpy as np
import pandas as pd
import pytest

from analysis.support import finding
from checks.shoppers import METRICS, analyze, happenings, result, visits

TRIGGER = {"where": "event = 'checkout'"}
UNCAPPED = {name: metric | {"cap": "none"} for name, metric in METRICS.items()}


def logs(seed=0, lift=0.4, leak=0.0):
    """A fifth of the units reach the checkout, on their last visit. The treatment acts on that visit alone."""
    rows = visits(seed, units=12000).sort_values("timestamp")
    reaches = rows["user_id"].str[1:].astype(int) % 5 == 0
    at_checkout = reaches & ~rows.duplicated("user_id", keep="last")
    gain = np.where(at_checkout, lift, np.where(reaches, 0, leak)) * (rows["variant"] == "B")
    orders = rows[rows["luck"] < np.where(at_checkout, 0.4, 0.2) * (1 + gain)]
    parts = happenings(orders, "order", 3), happenings(rows[at_checkout], "checkout", 2), happenings(rows, "view", 2)
    return rows, pd.concat(parts)


def test_only_units_that_triggered_count_and_only_from_then():
    rows, events = logs()
    report = analyze(rows, events, metrics=UNCAPPED, trigger=TRIGGER)
    reached = events[events["event"] == "checkout"].set_index("user_id")["timestamp"]
    orders = events[events["event"] == "order"]
    after = orders[orders["timestamp"] >= orders["user_id"].map(reached)].groupby("user_id").size()
    variants = rows.drop_duplicates("user_id").set_index("user_id")["variant"]
    means = after.reindex(reached.index, fill_value=0).groupby(variants).mean()
    assert (result(report).raw.control, result(report).raw.treatment) == pytest.approx((means["A"], means["B"]))
    assert finding(report, "trigger").status == "pass" and report.verdicts["B"].verdict == "ship"

    [diluted] = report.diluted
    assert diluted.triggered_share == pytest.approx(0.2)
    assert diluted.difference == pytest.approx(0.2 * result(report).estimate.difference)
    # A fifth of the units gain 0.16 orders, and everyone has 2 visits at 0.2, with 0.2 more at a checkout.
    assert diluted.lift_interval[0] < 0.2 * 0.16 / 0.44 < diluted.lift_interval[1] < result(report).estimate.lift


def test_a_ratio_is_diluted_through_its_parts():
    metrics = UNCAPPED | {"rate": {"kind": "ratio", "numerator": "orders", "denominator": "views", "cap": "none"}}
    report = analyze(*logs(), metrics=metrics, oec=["rate", "orders"], trigger=TRIGGER)
    rate, orders = report.diluted
    assert rate.lift == pytest.approx(orders.lift, abs=0.005)


def test_an_effect_on_the_rest_spoils_the_result():
    report = analyze(*logs(leak=0.2), trigger=TRIGGER)
    assert finding(report, "trigger").status == "warn" and report.verdicts["B"].verdict == "inconclusive"


def test_a_trigger_that_the_treatment_changes_blocks():
    rows, events = logs()
    extra = happenings(rows[(rows["variant"] == "B") & (rows["luck"] > 0.96)], "checkout")
    report = analyze(rows, pd.concat([events, extra]), trigger=TRIGGER)
    assert "as planned until the trigger took" in finding(report, "srm").message
    assert report.blocked and not report.diluted


def test_it_works_with_daily_looks():
    report = analyze(*logs(), trigger=TRIGGER, duration="14d")
    assert report.verdicts["B"].verdict == "ship" and report.trails[0].points[0].units < 200


def test_a_trigger_that_nobody_meets_is_reported():
    report = analyze(*logs(), trigger={"where": "event = 'chekout'"})
    assert "None of the 12,000 exposed units" in finding(report, "trigger").message
