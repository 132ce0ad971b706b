"""Planned and open-ended tests, from logs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import twyman
from analysis.support import at, bell, finding, spec
from twyman.simulate import Scenario, generate

A_DAY = 200  # new units in each arm
METRICS = {
    "spend": {"kind": "sum", "value": "amount", "cap": "none"},
    "delay": {"kind": "mean", "value": "ms", "goal": "decrease", "cap": "none"},
}
# Cubic spending over 14 days of steady traffic, from gsDesign.
BOUNDARIES = [2.751, 2.720, 2.620, 2.517, 2.416, 2.319, 2.225, 2.134]


def logs(path, slowdown=None):
    """Each unit buys once. After each day, the z of `spend` is that day's in `path`; `slowdown` is that of `delay`."""
    seen, happened, before = [], [], np.zeros(2)
    for day, scores in enumerate(zip(path, slowdown or [0] * len(path), strict=True)):
        gaps = np.array(scores) * np.sqrt(2 * (day + 1) / A_DAY)
        for arm, (spend, delay) in {"A": (0, 0), "B": gaps - before}.items():
            ids = [f"{arm}{day}-{n}" for n in range(A_DAY)]
            seen.append(pd.DataFrame({"user_id": ids, "variant": arm, "timestamp": at(1, days=day)}))
            values = {"amount": 1000 + 20 * bell(A_DAY, 0) + 20 * spend, "ms": 1000 + 20 * bell(A_DAY, delay)}
            happened.append(pd.DataFrame({"user_id": ids, "timestamp": at(2, days=day), **values}))
        before = gaps
    return {"exposures": pd.concat(seen), "events": pd.concat(happened)}


def analyze(frames, *, as_of=None, reveal=False, sources=("events",), **plan):
    plan = {"end": None, "duration": "14d", "oec": ["spend"], "pre_period": 0} | plan
    return twyman.analyze(spec(METRICS, sources=sources, **plan), frames=frames, as_of=as_of, reveal=reveal)


def verdict(report):
    return report.verdicts["B"].verdict


def test_steady_traffic_meets_the_published_boundaries():
    [trail] = analyze(logs([0.5] * 14)).trails
    assert [point.day for point in trail.points] == list(range(1, 15))
    assert [point.win_at for point in trail.points[:6]] == [None] * 6
    assert [point.win_at for point in trail.points[6:]] == pytest.approx(BOUNDARIES, abs=0.005)
    assert [point.z for point in trail.points] == pytest.approx([0.5] * 14, abs=0.01)


def test_a_lead_that_one_look_would_call_significant_is_not_yet_a_win():
    report = analyze(logs([2.4] * 8))
    row = report.result("spend")
    assert verdict(report) == "continue" and row.raw.p_value is None
    assert not row.estimate.significant and row.estimate.p_value > 0.05
    assert row.estimate.interval[0] == pytest.approx(row.estimate.difference - 2.72 * row.estimate.se, rel=0.02)
    assert (report.progress.day, report.progress.planned_days, report.progress.is_over) == (8, 14, False)


def test_the_first_week_is_monitoring_only():
    report = analyze(logs([6] * 6))
    estimate = report.result("spend").estimate
    assert verdict(report) == "continue" and "whole week" in report.verdicts["B"].reason
    assert estimate.basis == "monitoring" and not estimate.significant


def test_the_alarm_stops_harm_within_the_first_day():
    report = analyze(logs([-5]), as_of=at(3))
    assert verdict(report) == "abort" and report.result("spend").estimate.interval[1] < 0
    assert verdict(analyze(logs([-3.5]), as_of=at(3))) == "continue"


def test_a_harmed_guardrail_aborts_unless_the_harm_is_tolerated():
    frames = logs([1, 1], slowdown=[0, 6])
    assert verdict(analyze(frames, guardrails={"delay": "0.5%"})) == "abort"
    assert verdict(analyze(frames, guardrails={"delay": "5%"})) == "continue"


def test_a_win_waits_for_its_guardrail():
    frames = logs([3.5] * 8)
    assert verdict(analyze(frames, guardrails={"delay": "0.01%"})) == "continue"
    assert verdict(analyze(frames, guardrails={"delay": "1%"})) == "ship"


def test_a_verdict_is_frozen_and_says_when_later_data_disagree():
    frames = logs([1] * 7 + [3.2, 1, 0, -1, -1, -1, -1])
    on_time, late = analyze(frames, as_of=at(days=8)), analyze(frames)
    assert verdict(on_time) == verdict(late) == "ship"
    assert late.result("spend").estimate.day == 8 and late.trails[0].points[-1].day == 8
    assert late.result("spend").estimate.interval == pytest.approx(on_time.result("spend").estimate.interval)
    assert late.result("spend").raw.difference < 0 and "other way" in late.verdicts["B"].reason
    assert finding(late, "early_stop").status == "warn"


def test_a_weak_crossing_continues_and_then_asks_for_replication():
    frames = logs([1] * 11 + [2.45, 2.3, 2.3])
    assert verdict(analyze(frames, as_of=at(days=12))) == "continue"
    final = analyze(frames)
    assert verdict(final) == "replicate" and finding(final, "borderline").status == "warn"
    assert finding(final, "early_stop").status == "pass"


def test_running_on_spends_only_the_reserve():
    late_lead = analyze(logs([1] * 14 + [2.2] * 4))
    assert verdict(late_lead) == "inconclusive" and late_lead.trails[0].points[-1].win_at > 2.5
    assert verdict(analyze(logs([1] * 14 + [2, 4]))) == "ship"
    assert verdict(analyze(logs([1] * 13 + [2.3, 2.3]))) == "replicate"


def test_events_after_the_planned_end_do_not_count_once_exposures_have_stopped():
    frames = logs([0] * 14)
    extra = frames["events"].query("user_id.str.startswith('B')", engine="python").assign(timestamp=at(days=15))
    report = analyze(frames | {"events": pd.concat([frames["events"], extra])})
    assert report.period.cutoff == at(days=14) and report.result("spend").raw.difference == pytest.approx(0, abs=1e-9)


def test_futility_is_advice():
    report = analyze(logs([-0.5] * 10))
    assert verdict(report) == "continue" and "unlikely to win" in report.verdicts["B"].reason
    assert "unlikely" not in analyze(logs([1.5] * 10)).verdicts["B"].reason


def test_an_experiment_that_ends_early_is_over():
    report = analyze(logs([1] * 9), end=at(days=9))
    assert verdict(report) == "inconclusive" and "ended at day 9" in finding(report, "early_stop").message


def test_more_units_are_not_the_cure_for_a_test_shorter_than_a_week():
    reason = analyze(logs([3] * 4), end=at(days=4)).verdicts["B"].reason
    assert "whole week" in reason and "times the units" not in reason


@pytest.mark.parametrize(("days", "end", "is_short"), [(5, 14, True), (9, 9, False), (14, 20, False)])
def test_logs_that_stop_before_the_end_are_pointed_out(days, end, is_short):
    notes = " ".join(analyze(logs([0] * days), end=at(days=end)).notes)
    assert ("If the export is incomplete" in notes) == is_short


def test_looks_wait_for_late_rows():
    frames, slow = logs([4] * 7), {"events": {"lag": "6h"}}
    assert verdict(analyze(frames, sources=slow, as_of=at(5, days=7))) == "continue"
    assert verdict(analyze(frames, sources=slow, as_of=at(6, days=7))) == "ship"


def test_there_is_no_win_before_the_minimum_of_units():
    frames = logs([4] * 10)
    early = analyze(frames, min_units=4000, as_of=at(days=9))
    assert verdict(early) == "continue" and early.progress.planned_units == 4000
    assert analyze(frames, min_units=4000).result("spend").estimate.day == 10
    assert verdict(analyze(frames, min_units=4001, duration=None)) == "inconclusive"


def test_planned_units_follow_from_the_effect_of_interest():
    needed = 1.1 * 4 * (ndtri(0.975) + ndtri(0.8)) ** 2 * 20**2 / 1**2
    assert analyze(logs([0] * 8), mde="0.1%").progress.planned_units == pytest.approx(needed, rel=0.02)


def test_a_blind_test_shows_health_and_harm_but_no_effects():
    frames = logs([1] * 11 + [2.45])
    hidden = analyze(frames, blind=True)
    assert hidden.blinded == ("B",) and not hidden.results and not hidden.trails
    assert finding(hidden, "srm").status == "pass" and finding(hidden, "borderline").status == "skipped"
    assert hidden.verdicts == analyze(logs([-1] * 12), blind=True).verdicts
    assert analyze(frames, blind=True, reveal=True).results
    assert analyze(logs([-6]), blind=True).results and analyze(logs([4] * 7), blind=True).results


def test_an_open_ended_test_uses_a_confidence_sequence():
    plan = {"duration": None, "open_ended": True}
    waiting = analyze(logs([2.95] * 20), **plan)
    assert verdict(waiting) == "continue" and waiting.result("spend").estimate.basis == "sequence"
    assert waiting.trails[0].points[6].win_at == pytest.approx(3.04, abs=0.01)
    assert verdict(analyze(logs([3.2] * 8), **plan)) == "ship"


def test_the_expected_lift_is_shrunk_by_the_default_prior():
    estimate = analyze(logs([3]), duration=None).result("spend").estimate
    assert estimate.expected_lift / estimate.lift == pytest.approx(2.2387 / 3, rel=0.005)
    assert 0 < estimate.outlook.chance_win_is_false == pytest.approx(1 - estimate.outlook.chance_to_beat_control)
    assert 0 < estimate.outlook.expected_loss < estimate.lift / 100


def test_harm_in_the_first_hours_is_not_shrunk_away():
    estimate = analyze(logs([-5]), as_of=at(3)).result("spend").estimate
    assert estimate.expected_lift / estimate.lift > 0.8 and estimate.outlook.chance_to_beat_control < 0.001


def test_a_replayed_look_equals_the_analysis_made_on_that_day():
    """With every kind of metric, history, windows, and units that only later see a second variant."""
    shop = generate(Scenario(units=4000, seed=3, days=10))
    seen = shop.exposures.to_pandas()
    start = seen["timestamp"].min().floor("D")
    switched = seen.drop_duplicates("user_id").head(30).assign(timestamp=start + pd.Timedelta(days=8, hours=1))
    switched["variant"] = np.where(switched["variant"] == "control", "treatment", "control")
    frames = {"exposures": pd.concat([seen, switched]), "events": shop.events}
    [plan] = shop.spec["experiments"].values()
    plan |= {"end": None, "duration": "14d", "oec": list(shop.spec["metrics"]), "guardrails": {}, "diagnostics": []}

    late = twyman.analyze(shop.spec, frames=frames)
    assert finding(late, "multiple_variants").count == 30
    on_time = twyman.analyze(shop.spec, frames=frames, as_of=start + pd.Timedelta(days=8))
    for replayed, original in zip(late.trails, on_time.trails, strict=True):
        [point] = [each for each in replayed.points if each.day == 8]
        last = original.points[-1]
        assert (point.day, point.units) == (last.day, last.units)
        assert (point.z, point.win_at) == pytest.approx((last.z, last.win_at), abs=1e-6)


def test_a_flat_result_survives_an_overrun():
    assert verdict(analyze(logs([0] * 14), mde="0.12%")) == verdict(analyze(logs([0] * 15), mde="0.12%")) == "flat"


def test_one_look_cannot_be_blind():
    with pytest.raises(twyman.InputError, match=r"blind.*duration"):
        analyze(logs([0]), duration=None, blind=True)
