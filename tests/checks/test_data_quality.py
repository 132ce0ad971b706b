import numpy as np

import twyman
from analysis.support import at, finding
from checks.effects import spending, store, verdict


def test_a_quality_metric_that_moves_spoils_every_result():
    report = store(order=1.3, error=1.6).analyze(oec="revenue", diagnostics="views", quality="errors")
    found = finding(report, "data_quality")
    assert (found.status, found.metric, set(found.spoils)) == ("warn", None, {"revenue", "views", "errors"})
    assert "errors rose" in found.message
    assert verdict(report) == "inconclusive"


def test_one_that_stays_put_lets_a_win_ship():
    report = store(order=1.3).analyze(oec="revenue", quality="errors")
    assert (finding(report, "data_quality").status, verdict(report)) == ("pass", "ship")


def test_a_fault_too_rare_for_an_estimate_is_still_seen():
    rows = spending(0).assign(broken=(np.arange(20_000) % 2 == 1) & (np.arange(20_000) < 50))
    report = twyman.analyze(rows, oec="spend", quality="broken")
    assert report.result("broken").estimate is None
    assert finding(report, "data_quality").status == "warn"


def test_a_blind_test_is_warned_without_the_figures():
    plan = {"duration": "14d", "end": None, "blind": True, "as_of": at(days=6)}
    found = finding(store(error=3).analyze(oec="revenue", quality="errors", **plan), "data_quality")
    assert (found.status, found.chart) == ("warn", None)
    assert "errors moved" in found.message


def test_a_spoiled_win_is_no_verdict_so_a_blind_test_stays_blind():
    plan = {"duration": "28d", "end": None, "blind": True, "as_of": at(days=10), "oec": "orders", "quality": "errors"}
    assert verdict(store(order=2).analyze(**plan)) == "ship"
    report = store(order=2, error=3).analyze(**plan)
    assert verdict(report) == "continue" and report.blinded and not report.results and not report.trails
    assert "rose" not in report.to_json()
