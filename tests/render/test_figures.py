import math
from datetime import UTC, datetime, timedelta

import pytest

from render import cards
from twyman import wording
from twyman.render import display, figures
from twyman.render.axis import Axis, Span
from twyman.render.terminal_grid import draw_bar
from twyman.scorecard import MetricInfo, Period

REVENUE = MetricInfo("revenue", "sum", "oec", "increase")


@pytest.mark.parametrize(
    ("role", "goal", "lift", "mark"),
    [
        ("oec", "increase", 0.1, "better"),
        ("oec", "increase", -0.1, "worse"),
        ("guardrail", "decrease", 0.1, "worse"),
        ("guardrail", "decrease", -0.1, "better"),
        ("quality", "increase", 0.1, "moved"),
        ("oec", "increase", 0.035, ""),  # p = 0.02, which does not survive the correction
    ],
)
def test_only_a_significant_result_is_marked_and_by_its_goal(role, goal, lift, mark):
    info = MetricInfo("m", "sum", role, goal)
    assert figures.line(cards.result(info, lift=lift), info).mark == mark


def test_a_difference_of_rates_is_in_points_and_off_the_axis_of_lifts():
    info = MetricInfo("bought", "conversion", "oec", "increase", is_rate=True)
    line = figures.line(cards.result(info, 0.2, 0.1, lift_interval=None), info)
    assert (line.control, line.treatment, line.change, line.span) == ("20.00%", "22.00%", "+2.00pp", None)


def test_a_figure_that_is_not_finite_is_neither_written_nor_plotted():
    line = figures.line(cards.result(REVENUE, lift_interval=(0.01, math.inf), p_value=math.nan), REVENUE)
    assert (line.interval, line.p, line.span) == ("+1.0% to -", "-", None)


def test_the_axis_is_round_and_lets_a_wild_interval_run_off():
    usual, wild = Span(-0.01, 0.01, 0.027), Span(1, 5, 9)
    assert Axis.around([usual, None]).reach == pytest.approx(0.03)
    assert Axis.around([usual, usual, wild]).overflow(wild) == (False, True)
    assert Axis.around([Span(0, 0, 0)]).place(0) == 0.5


@pytest.mark.parametrize(
    ("span", "bar"),
    [
        (Span(-0.2, 0.2, 0.6), "    ─┼●──  "),
        (Span(0.001, 0.002, 0.003), "     │●    "),
        (Span(-0.003, -0.002, -0.001), "    ●│     "),
        (Span(0.4, 3, 5), "     │ ───▶"),
        (Span(-5, 0, 5), "◀────●────▶"),
    ],
)
def test_a_bar_crosses_zero_only_when_its_interval_does(span, bar):
    assert draw_bar(span, Axis(1), 11) == bar


@pytest.mark.parametrize(
    ("hours", "text"), [(24, "3 Mar 2026 UTC (1 day)"), (60, "4 Mar 2026 12:00 UTC (2.5 days)"), (6, "(6 hours)")]
)
def test_the_period_gives_its_length(hours, text):
    start = datetime(2026, 3, 2, tzinfo=UTC)
    assert display.period_text(Period(start, start + timedelta(hours=hours))).endswith(text)


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.052, "+5.2%"), (-0.0052, "-0.52%"), (0.00003, "+0.003%"), (12.5, "+1,250%")]
)
def test_a_lift_keeps_its_size_and_sign(share, text):
    assert wording.percent(share, signed=True) == text
