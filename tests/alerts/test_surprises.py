from dataclasses import replace

import numpy as np
import pytest

import twyman
from calibration.digests import ever_told, result
from twyman.lifecycle.surprises import BUDGET, Memory, any_moment_p, sentence, surprises
from twyman.scorecard import Finding, Method, MetricInfo, Scorecard, Segment
from twyman.stats.anytime import sequence_p

INFO = MetricInfo("time_to_success", "mean", "diagnostic", "decrease")


def row(z, browser=None, **changes):
    segment = browser and Segment("browser", browser)
    return replace(result(INFO.name, segment, z, float(sequence_p(z, 1, 1)), 90_000, "sequence"), **changes)


def card(*rows, **changes):
    return Scorecard("checkout", "control", {}, {}, **{"findings": (), "metrics": (INFO,), "results": rows} | changes)


def told(scorecard, memory=None):
    return [sentence(each, INFO) for each in surprises(scorecard, memory or Memory())[0]]


def test_a_move_in_one_segment_is_told_once():
    found = card(row(-1), row(-6, "Safari"), row(3, "Edge"))
    assert told(found) == [
        "time_to_success is down 4.0% where browser is Safari (0.9600 in treatment against 1.000), which is better."
    ]
    memory = surprises(found, Memory())[1]
    assert surprises(found, memory) == ([], memory)
    assert "is up 4.0%" in told(card(row(6, "Safari")), memory)[0]


def test_segments_that_only_echo_the_total_are_left_out():
    lines = told(card(row(8), row(8, "Edge"), row(16, "Safari"), row(-7, "Opera")))
    assert [each.split(" (")[0] for each in lines] == [
        "time_to_success is up 10.7% where browser is Safari",
        "time_to_success is up 5.3%",
        "time_to_success is down 4.7% where browser is Opera",
    ]


@pytest.mark.parametrize(
    "hidden",
    [
        card(row(9), findings=(Finding("srm", "block", "A mismatch."),)),
        card(row(9), blinded=("treatment",)),
        card(row(9, estimate=None)),
        card(row(9, role="oec")),
    ],
)
def test_nothing_blocked_blind_withheld_or_decisive_is_told(hidden):
    assert surprises(hidden, Memory()) == ([], Memory())


def test_a_spoiled_result_says_so():
    assert "spoiled by a warning (bots): do not rely on it" in told(card(row(9, spoiled_by=("bots",))))[0]


def test_a_one_sided_plan_shows_moves_in_either_direction():
    against = row(6)
    against = replace(against, estimate=replace(against.estimate, p_value=1 - against.estimate.p_value / 2))
    one_sided = card(against, method=Method(sides=1))
    assert any_moment_p(against, one_sided) == pytest.approx(float(sequence_p(6, 1, 1)))


@pytest.mark.parametrize(("metrics", "segments", "growing"), [(1, 0, False), (2, 13, True)])
def test_false_lines_stay_within_the_budget_over_a_whole_life(metrics, segments, growing):
    random = np.random.default_rng(1)
    assert np.mean([ever_told(metrics, segments, 14, random, growing=growing) for _ in range(400)]) <= BUDGET


def test_it_finds_the_one_broken_browser_in_a_real_analysis():
    import pyarrow as pa

    random, n = np.random.default_rng(2), 40_000
    browser, treated = random.choice(list("abcdefgh"), n), random.random(n) < 0.5
    columns = {name: random.normal(10, 1, n) for name in ("oec", "speed", "other")}
    columns["speed"] -= 0.4 * (treated & (browser == "c"))
    table = pa.table({"variant": np.where(treated, "treatment", "control"), "browser": browser, **columns})
    report = twyman.analyze(table, oec=["oec"], metrics=["speed", "other"], segments=["browser"])
    news, _ = surprises(report, Memory())
    assert (news[0].metric, news[0].segment) == ("speed", Segment("browser", "c"))
    assert all(each.metric == "speed" and each.segment is None for each in news[1:])
