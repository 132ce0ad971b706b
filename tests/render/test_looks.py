"""What a sequential analysis, the prior and a replication add, in the terminal and on the page."""

import html
import math
import re
from dataclasses import replace

import pytest

from render import cards
from twyman.render import looks, trail_chart
from twyman.render.html import to_html
from twyman.render.table import to_arrow
from twyman.render.terminal import to_text
from twyman.scorecard import Point, Progress, Trail


def terminal(card):
    return " ".join(to_text(card).split())


def page(card):
    main = re.search(r"<main>(.*)</main>", to_html(card), re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


both = pytest.mark.parametrize("shown", [terminal, page])


@both
def test_the_outlook_progress_and_replication_are_shown(shown):
    text = shown(cards.sequential()).lower()
    for phrase in [
        "expected after launch +4.0% (+1.0% to +7.0%)",
        "chance of beating control >99.9%",
        "expected loss <0.01%",
        "chance that the win is not real 2.0%",
        "from 31 past experiments",
        "44,928",
        "10.5 of 14 planned (75%)",
        "100,000 of 160,000 needed (62%)",
        "estimate from day 9, raw figures to day 10.5",
        "+5.0% here, and +9.0% in first-try. pooled, +6.0% (+4.0% to +8.0%)",
        "it flatters.",
    ]:
        assert phrase in text


def test_the_expected_lift_is_beside_the_observed():
    assert "+5.0% (+4.0%) +2.1% to +7.9%" in terminal(cards.sequential())
    assert "+5.0% better expect +4.0%" in page(cards.sequential())
    row = to_arrow(cards.sequential()).to_pylist()[0]
    assert (row["expected_lift"], row["basis"], row["day"]) == (pytest.approx(0.04), "repeated", 9)


@both
def test_no_heading_claims_a_plain_interval(shown):
    text = shown(cards.sequential())
    assert "95% interval" not in text and "95% repeated" in text and "95% any-time" in text
    text = shown(cards.monitoring())
    assert "95%" not in text and "monitoring interval" in text and "estimate from" not in text


@both
def test_a_row_of_another_kind_than_its_heading_is_starred(shown):
    text = shown(cards.sequential())
    assert "95% any-time*" in text and "*95% repeated interval" in text  # the OEC, beneath a diagnostic ratio


@both
def test_a_blind_scorecard_says_why_it_is_empty(shown):
    assert "results of treatment are hidden until there is a verdict" in shown(cards.blind())


@both
def test_untrustworthy_results_promise_nothing(shown):
    text = shown(replace(cards.sequential(), findings=(cards.MISMATCH,), replications=()))
    assert "+4.0% (" not in text and "expect +" not in text and "(+4.0%)" not in text


def test_the_terminal_lists_looks_between_their_boundaries():
    text = terminal(replace(cards.sequential(), trails=(Trail("revenue", "treatment", cards.trail().points[5:8]),)))
    assert "day 6 7 8 win at +2.76 +2.67 z +2.18 +2.11 +2.84 futile below +0.10 +0.30 harm at -4.20" in text
    assert "the last 14 of 40 looks" in terminal(cards.named("a"))


def test_the_chart_is_to_scale_and_runs_to_the_planned_end():
    chart = trail_chart.chart(cards.trail(), cards.sequential().progress)
    days, scores = ({tick.text: tick.place for tick in ticks} for ticks in (chart.days, chart.scores))
    assert chart.planned_end == days["14"] == trail_chart.RIGHT and chart.dots[7].x == days["8"]
    assert (chart.dots[7].y - chart.zero) / (scores["+2"] - chart.zero) == pytest.approx(2.84 / 2, abs=0.01)
    assert [dot.mark for dot in chart.dots] == [""] * 7 + ["better"] * 2
    assert [(curve.key, curve.path.count(",")) for curve in chart.curves] == [
        ("win", 3), ("futile", 3), ("harm", 9), ("path", 9),
    ]  # fmt: skip


@both
def test_looks_without_a_figure_are_left_out(shown):
    points = Point(0.01, 2, math.nan, None, -4, None), Point(0.02, 90, -5e4, math.inf, -math.inf, None)
    text = shown(replace(cards.monitoring(), trails=(Trail("revenue", "treatment", points), Trail("x", "y", ()))))
    assert "-50000" in text and not re.search(r"\b(nan|inf)\b", text)


def test_progress_is_complete_only_when_it_is():
    almost = Progress(13.99, 14, 999, 1000, is_over=False)
    assert looks.progress_text(almost) == "days 13.9 of 14 planned (99%); units 999 of 1,000 needed (99%)"
    assert "no planned end" in looks.progress_text(cards.monitoring().progress)
