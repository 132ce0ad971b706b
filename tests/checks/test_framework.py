"""What findings do to a report, whichever check they come from."""

from dataclasses import replace

import pandas as pd
import pytest

from analysis.support import at, finding
from checks.shoppers import METRICS, analyze, result, shopping, visits
from twyman import checks
from twyman.checks import budgets
from twyman.scorecard import Finding, Segment


@pytest.fixture
def planted(monkeypatch):
    def plant(name, **details):
        found = Finding(name, "warn", "It is secret.", "Do this.", **details)
        monkeypatch.setitem(checks.CHECKS, name, replace(checks.CHECKS[name], run=lambda _: found))

    return plant


def win(**plan):
    rows = visits(units=12000)
    return analyze(rows, shopping(rows, 0.2), **plan)


def test_the_budgets_add_up_to_what_is_promised():
    assert sum(budgets.WARNINGS.values()) <= 0.09 + 1e-12
    assert budgets.WARNINGS.keys() | budgets.BLOCKS.keys() <= checks.CHECKS.keys()


@pytest.mark.parametrize(
    ("name", "details", "verdict", "says"),
    [
        ("novelty", {"metric": "orders", "variant": "B"}, "inconclusive", "the novelty check"),
        ("novelty", {"metric": "orders", "variant": "C"}, "ship", "A clear win"),
        ("novelty", {"metric": "views", "variant": "B"}, "ship", "A clear win"),
        ("srm_segment", {}, "inconclusive", "the srm_segment check"),
        ("slowdown", {"metric": "orders"}, "ship", "A clear win"),
        ("twyman", {"metric": "orders"}, "replicate", "too large to believe"),
        ("heterogeneity", {"harmed": (Segment("browser", "edge"),)}, "ship", "it hurts browser = edge"),
    ],
)
def test_findings_change_the_verdict(planted, name, details, verdict, says):
    planted(name, **details)
    found = win().verdicts["B"]
    assert found.verdict == verdict and says in found.reason


def test_a_frozen_win_that_is_spoiled_does_not_ship_and_one_too_large_is_replicated_at_once(planted):
    running = {"duration": "28d", "end": None, "as_of": at(days=14)}
    assert win(**running).verdicts["B"].verdict == "ship"
    planted("twyman", metric="orders")
    assert win(**running).verdicts["B"].verdict == "replicate"
    planted("outliers", metric="orders")
    assert win(**running).verdicts["B"].verdict == "continue"


def test_a_withheld_dimension_has_no_results_and_a_spoiled_result_is_marked(planted):
    planted("segment_shift", withholds=("browser",))
    planted("outliers", metric="orders")
    report = win(segments=["browser"], diagnostics=["views"])
    assert all(row.segment is None for row in report.results)
    assert (result(report).spoiled_by, result(report, "views").spoiled_by) == (("outliers",), ())


def test_a_blind_experiment_hides_findings_that_show_the_effect(planted):
    planted("slowdown", metric="orders", variant="B")
    report = win(duration="28d", end=None, as_of=at(days=3), blind=True)
    assert report.blinded and "secret" not in report.to_json()
    assert {each.check for each in report.findings} == set(checks.CHECKS)


def test_the_report_says_who_was_tested_and_what_it_assumes():
    scope = " ".join(win().scope)
    assert "12,000 units, from 2026-03-02 00:00 to 2026-03-16 00:00 UTC (14 days)" in scope
    assert "assigned at random" in scope


def test_a_ratio_across_filters_can_decide_at_daily_looks():
    metrics = METRICS | {"rate": {"kind": "ratio", "numerator": "orders", "denominator": "views"}}
    assert win(metrics=metrics, oec=["rate"], duration="14d").verdicts["B"].verdict == "ship"


def test_checks_have_power_in_the_first_minutes_of_a_long_plan():
    rows = visits()
    rows["timestamp"] = at() + pd.to_timedelta(rows["day"], "s")
    plan = {"duration": "14d", "end": None, "oec": ["views"], "quality": ["orders"]}
    report = analyze(rows, shopping(rows, 0.3), as_of=at(hours=0.06), **plan)
    assert finding(report, "data_quality").status == "warn"


def test_a_cause_leads_unless_it_may_be_chance(planted):
    planted("underpowered")
    planted("novelty", p_value=1e-9)
    for p, order in [(1e-6, ["telemetry_loss", "novelty"]), (0.002, ["novelty", "telemetry_loss"])]:
        planted("telemetry_loss", p_value=p)
        assert [each.check for each in win().findings if each.is_raised] == [*order, "underpowered"]
