import math
import re

import pytest

import twyman
from analysis.support import at, bell, finding, table
from checks.effects import raised, spending, store


def normal(size, lift=0.0, **options):
    return twyman.analyze(table(A={"x": bell(size, 1)}, B={"x": bell(size, 1 + lift)}), **options)


def units_asked_for(found):
    return int(re.search(r"about ([\d,]+) units", found.remedy)[1].replace(",", ""))


def test_it_says_what_could_be_detected_and_what_it_takes():
    found = finding(normal(1000, oec="x", mde="5%"), "underpowered")
    assert (found.status, found.metric, found.spoils) == ("warn", "x", ())
    assert found.chart.lines[0].values == pytest.approx((0.05, 2.8 * math.sqrt(2 / 1000)), rel=0.01)
    # Lehr's rule: about 16 variances over the squared effect, in each arm.
    assert units_asked_for(found) == pytest.approx(2 * 15.7 / 0.05**2, rel=0.02)
    assert finding(normal(units_asked_for(found) // 2, oec="x", mde="5%"), "underpowered").status == "pass"


def test_the_effect_seen_plays_no_part_until_it_is_clear():
    flat, hopeful, clear = (finding(normal(1000, lift, oec="x", mde="5%"), "underpowered") for lift in (0, 0.1, 0.2))
    assert (flat.status, flat.message) == ("warn", hopeful.message)
    assert clear.status == "pass"
    assert "overstate" in clear.message


def test_a_guardrail_is_held_to_its_tolerance():
    assert "tolerated" in finding(normal(1000, guardrails={"x": "2%"}), "underpowered").message
    assert finding(normal(1000, guardrails={"x": "15%"}), "underpowered").status == "pass"
    assert finding(normal(1000, 0.085, guardrails={"x": "2%"}), "underpowered").status == "pass"


@pytest.mark.parametrize(("size", "status"), [(1000, "pass"), (40, "warn"), (5, "warn")])
def test_with_no_mde_only_a_hopeless_test_is_flagged(size, status):
    assert finding(normal(size, oec="x"), "underpowered").status == status


def test_a_metric_about_zero_is_not_judged_by_lifts():
    rows = table(A={"x": bell(5000, 0)}, B={"x": bell(5000, 0)})
    assert finding(twyman.analyze(rows, oec="x"), "underpowered").status == "pass"


def test_too_few_buyers_for_an_estimate():
    found = finding(twyman.analyze(spending(0, 2000, buyers=0.005), oec="spend"), "underpowered")
    assert "any estimate" in found.message
    assert units_asked_for(found) > 4000


def test_a_running_test_is_judged_at_its_planned_end_and_told_the_weeks():
    shop, plan = store(), {"oec": "orders", "mde": "15%", "end": None, "as_of": at(days=5)}
    assert finding(shop.analyze(duration="42d", **plan), "underpowered").status == "pass"
    assert re.search(r"\d+ weeks", finding(shop.analyze(duration="7d", **plan), "underpowered").remedy)
    assert "So far" in finding(shop.analyze(open_ended=True, **plan), "underpowered").message


def test_a_thin_step_of_a_funnel():
    funnel = {"path": {"kind": "funnel", "steps": {"saw": "event = 'view'", "failed": "event = 'error'"}}}
    report = store().analyze(funnel, oec="views", diagnostics="path", mde="8%")
    assert [each.metric for each in raised(report, "underpowered")] == ["path"]
