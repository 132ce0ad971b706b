"""The verdict rules and the corrections for multiplicity, on tables built to give a chosen z."""

import numpy as np
import pytest
from scipy import stats

import twyman
from analysis.support import table

SIZE = 2000
SE = 0.1  # of every difference, on a control of 10: a z of 1 is a lift of 1%


def arm(**z):
    # Two values only, so that nothing is capped or skewed.
    spread = np.tile([-1, 1], SIZE // 2) * SE * np.sqrt((SIZE - 1) / 2)
    return {name: 10 + SE * each + spread for name, each in z.items()}


def judged(z, *more, **options):
    """`z` gives each metric's z in the treatment B, and `more` in C and D."""
    treatments = {name: arm(**each) for name, each in zip("BCD", (z, *more), strict=False)}
    return twyman.analyze(table(A=arm(**dict.fromkeys(z, 0)), **treatments), **options)


def p_of(*z):
    return 2 * stats.t.sf(np.abs(z), 2 * SIZE - 2)


@pytest.mark.parametrize(
    ("z", "options", "verdict", "words"),
    [
        ({"x": 4}, {}, "ship", "x rose 4"),
        ({"x": -4}, {"goals": "x=decrease"}, "ship", "x fell 4"),
        ({"x": 2.2}, {}, "replicate", "borderline"),
        ({"x": 2.2}, {"ship_p": 0.05}, "ship", "win"),
        ({"x": -2.2}, {}, "abort", "x fell 2.2"),
        ({"x": 4}, {"goals": "x=decrease"}, "abort", "x rose 4"),
        ({"x": 0.5}, {"mde": "3%"}, "flat", "3%"),
        ({"x": 0.5}, {"mde": "2%"}, "inconclusive", "times the units"),
        ({"x": 0.5}, {}, "inconclusive", "rule out a gain above 2.5%"),
        ({"x": 4}, {"oec": None}, "undecided", "--oec"),
        ({"x": 4, "y": -4}, {"oec": "x,y"}, "abort", "y fell"),
        ({"x": 4, "y": 0}, {"oec": "x,y"}, "ship", "x rose"),
        ({"x": 0, "y": 1.5}, {"oec": "x,y", "mde": "3%"}, "inconclusive", "For y"),
        ({"x": 4, "y": -4}, {"metrics": "y"}, "ship", "x rose"),
        ({"x": 4, "y": -4}, {"guardrails": "y"}, "abort", "y fell"),
        ({"x": 4, "y": -4}, {"oec": None, "guardrails": "y"}, "abort", "y fell"),
        ({"x": 4, "y": -4}, {"guardrails": "y=5%"}, "abort", "y fell"),
        ({"x": 4, "y": -4}, {"guardrails": "y=7%"}, "ship", "within its 7% tolerance"),
        ({"x": 4, "y": 4}, {"guardrails": "y=7%", "goals": "y=decrease"}, "ship", "within its 7% tolerance"),
        ({"x": 4, "y": 0}, {"guardrails": "y=1%"}, "inconclusive", "beyond the 1% tolerated"),
        ({"x": 2.2, "y": 0}, {"guardrails": "y=1%"}, "inconclusive", "beyond the 1% tolerated"),
        ({"x": 4, "y": 0}, {"guardrails": "y"}, "ship", "y could still be up to 1.9% worse"),
        ({"x": 0, "y": 4}, {"guardrails": "y"}, "inconclusive", "neither"),
        ({"x": 1.8}, {"alpha": 0.1}, "replicate", "borderline"),
        ({"x": 2.2}, {"alpha": 0.01}, "inconclusive", "neither"),
        ({"x": 1.8}, {"sides": 1}, "replicate", "borderline"),
        ({"x": -4}, {"sides": 1}, "abort", "x fell"),
    ],
)
def test_the_first_rule_that_applies(z, options, verdict, words):
    found = judged(z, **{"oec": "x"} | options).verdicts["B"]
    assert found.verdict == verdict
    assert words in found.reason
    assert "no effect" not in found.reason


@pytest.mark.parametrize("options", [{"oec": "x", "guardrails": "rare"}, {"oec": "rare", "mde": "50%"}])
def test_what_could_not_be_measured_settles_nothing(options):
    rows = table(A=arm(x=0), B=arm(x=4)).assign(rare=lambda rows: rows.index % 500 == 0)
    found = twyman.analyze(rows, **options).verdicts["B"]
    assert found.verdict == "inconclusive"
    assert "no estimate for rare" in found.reason


def test_each_treatment_has_its_own_verdict():
    verdicts = judged({"x": 4}, {"x": -4}, {"x": 0}, oec="x").verdicts
    assert {name: each.verdict for name, each in verdicts.items()} == {"B": "ship", "C": "abort", "D": "inconclusive"}


def adjusted(report):
    return [row.estimate.adjusted_p_value for row in report.results]


@pytest.mark.parametrize(("correction", "factors"), [("holm", [4, 3, 2, 1]), ("bonferroni", [4, 4, 4, 4])])
def test_wins_are_one_family_of_oecs_and_treatments(correction, factors):
    report = judged({"x": 3.5, "y": 2.4}, {"x": 3, "y": 2}, oec="x,y", correction=correction)
    expected = p_of(3.5, 3, 2.4, 2) * factors
    assert adjusted(report) == pytest.approx(expected)
    assert [row.estimate.significant for row in report.results] == list(expected <= 0.05)


def test_guardrails_cost_a_win_nothing_but_share_the_family_of_harms():
    report = judged({"x": 2.1, "y": -2.1, "z": 0}, oec="x", guardrails="y,z")
    assert adjusted(report)[:2] == pytest.approx(p_of(2.1, 2.1) * [1, 3])
    assert report.verdicts["B"].verdict == "replicate"


def test_other_metrics_are_under_benjamini_hochberg():
    z = {"a": 3, "b": -2.3, "c": 2.25, "d": 0.4}
    report = judged({"x": 2} | z, oec="x", metrics=list(z))
    assert adjusted(report) == pytest.approx([*p_of(2), *stats.false_discovery_control(p_of(*z.values()))])


def test_segments_cost_the_totals_nothing():
    rows = table(A=arm(x=0), B=arm(x=2.1)).assign(part=lambda rows: rows.index // 2 % 4)
    total, *parts = twyman.analyze(rows, oec="x", segments="part").results
    assert total.estimate.adjusted_p_value == pytest.approx(p_of(2.1)[0])
    expected = stats.false_discovery_control([row.estimate.p_value for row in parts])
    assert [row.estimate.adjusted_p_value for row in parts] == pytest.approx(expected)


@pytest.mark.parametrize(("options", "tail"), [({}, 0.025), ({"alpha": 0.01}, 0.005), ({"sides": 1}, 0.05)])
def test_alpha_and_sides_set_the_interval_and_the_p_value(options, tail):
    estimate = judged({"x": 2}, oec="x", **options).result("x").estimate
    reach = stats.t.isf(tail, 2 * SIZE - 2)
    assert estimate.interval == pytest.approx((SE * (2 - reach), SE * (2 + reach)))
    assert estimate.p_value == pytest.approx(p_of(2)[0] * options.get("sides", 2) / 2)


def test_a_one_sided_diagnostic_is_tested_towards_its_goal():
    estimate = judged({"x": -3}, sides=1).result("x").estimate
    assert estimate.p_value == pytest.approx(1 - p_of(3)[0] / 2)
    assert not estimate.significant


@pytest.mark.parametrize(("z", "words"), [(2.8, "do not rely"), (3.2, "would hold")])
def test_the_report_says_whether_a_change_survives_peeking(z, words):
    assert words in judged({"x": z}, oec="x").notes[0]


def test_a_lead_that_the_correction_removes_is_not_said_to_rule_out_a_loss():
    found = judged({"x": 2.1}, {"x": 0}, oec="x").verdicts["B"]
    assert found.verdict == "inconclusive"
    assert "among this many tests" in found.reason and "any loss" not in found.reason


def test_an_oec_without_an_estimate_is_not_said_to_show_no_harm():
    reason = twyman.analyze(table(A={"x": [2] * 50}, B={"x": [1] * 50}), oec="x").verdicts["B"].reason
    assert reason.startswith("The effect could not be tested.")


def test_a_rate_without_a_lift_changes_by_points():
    rows = table(A={"x": [False] * 500}, B={"x": [True] * 100 + [False] * 400})
    assert "x rose 20.00pp" in twyman.analyze(rows, oec="x").verdicts["B"].reason


def test_a_metric_that_only_its_cap_makes_constant_says_so():
    row = twyman.analyze(table(A={"x": [8] * 300}, B={"x": [8] * 299 + [400]}), oec="x").result("x")
    assert row.raw.se > 0 and row.unavailable.startswith("Once capped")
