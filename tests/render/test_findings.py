"""What the checks add to a scorecard, in the terminal, on the page and in the table."""

import html
import math
import random
import re
from dataclasses import replace

import pytest
from rich.cells import cell_len

from render import cards
from render.test_html import body
from render.test_terminal import following, printed, rows, words
from twyman.checks import CHECKS
from twyman.render import charts, labels
from twyman.render.table import to_arrow
from twyman.render.terminal import to_text
from twyman.scorecard import Chart, Finding, Line, MetricInfo


def page_words(card):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body(card))).split())


def charted(chart):
    return cards.card([], [], findings=(Finding("novelty", "warn", "Seen.", chart=chart),))


both = pytest.mark.parametrize("read", [words, page_words])


def test_every_check_has_a_label_of_its_own():
    assert labels.CHECKS.keys() == CHECKS.keys()
    assert len(set(labels.CHECKS.values())) == len(CHECKS)


@both
def test_a_cause_that_only_warns_stays_before_the_block_that_it_caused(read):
    text = read(replace(cards.blocked(), findings=(cards.WARNING, cards.MISMATCH)))
    assert text.index(cards.WARNING.message) < text.index(cards.MISMATCH.message)


@both
def test_a_finding_says_what_follows_from_it(read):
    text = read(cards.troubled())
    for expected in (
        "The results for revenue and errors.",
        "Fix the beacon.",
        "browser = Safari.",
        "plan are withheld",
    ):
        assert expected in text


@both
def test_a_finding_that_spoils_all_of_one_treatment_does_not_list_the_metrics(read):
    card = cards.three_arms()
    everything = replace(cards.WARNING, variant="express", spoils=tuple(each.name for each in card.metrics))
    assert "Every result in express." in read(replace(card, findings=(everything,)))


@both
def test_who_was_tested(read):
    text = read(cards.troubled())
    assert "An outage. Units left out: 410 from control and 395 from treatment, and 7,200 events" in text
    assert "revenue: +1.1% (+0.40% to +1.8%), as 20.0% of units reached the change" in text
    assert "This covers two weeks in March." in text


def test_routine_checks_take_a_few_lines_and_keep_the_counts_of_caps_and_bots():
    card = cards.troubled()
    card = replace(card, findings=tuple(each for each in card.findings if not each.is_raised))
    lines = following(card, "Health")
    health = " ".join(lines[: lines.index("")])
    assert lines.index("") <= 7
    assert "31 from control and 29 from treatment" in health and "Caps touched 12 and 15" in health
    assert all(each.check in health.lower() for each in card.findings)
    assert all(each.message in page_words(card) for each in card.findings)


def test_a_spoiled_win_is_marked_and_has_no_colour_and_no_forecast():
    card = cards.troubled()
    card = replace(card, results=tuple(row for row in card.results if row.metric == "revenue"))
    row, _, note, *_ = following(card, "revenue 2")
    assert row.endswith("spoiled") and note.startswith("spoiled: see lost events")
    assert "32m" not in printed(card) and "32m" in printed(cards.sequential())
    assert "after launch" not in words(card)
    assert not re.search(r"class=[^>]*(better|expected)", body(card)) and "spoiled: see lost events" in body(card)


def test_the_table_carries_what_spoils_a_result_and_its_diluted_effect():
    table = {(row["metric"], row["segment_value"]): row for row in to_arrow(cards.troubled()).to_pylist()}
    total, segment, sound = table["revenue", None], table["revenue", "US"], table["orders", None]
    assert (total["spoiled_by"], segment["spoiled_by"], sound["spoiled_by"]) == ("telemetry_loss",) * 2 + (None,)
    assert (total["triggered_share"], total["diluted_lift"], total["diluted_lift_high"]) == (0.2, 0.011, 0.018)
    assert segment["diluted_lift"] is sound["diluted_lift"] is None


def test_a_funnel_narrows_and_its_steps_are_not_repeated_in_the_terminal():
    card = cards.card(*cards.funnel())
    drawn = following(card, "Funnel: checkout")[2:8]
    assert [line.count("█") for line in drawn] == [16, 20, 8, 8, 4, 4]
    assert drawn[3].endswith("10.00% 0% 40.00% -20.0% worse")
    assert "reached cart" not in words(card) and "reached cart" in page_words(card)
    bars = re.findall(r'class="bar" x1="([\d.]+)%" x2="([\d.]+)%"', body(card))
    assert [round(float(end) - float(start)) for start, end in bars] == [80, 100, 40, 40, 24, 24]


def test_a_share_over_another_key_is_a_percentage():
    info = MetricInfo("no_click", "share", "oec", "decrease")
    assert following(cards.card([info], [cards.result(info, 0.4)]), "no_click")[0].startswith("no_click 40.00% 42.00%")


def test_bars_start_at_zero_and_point_at_what_is_marked():
    lines = rows(charted(cards.charts()["bars"]))
    assert "Safari control ████ 1.20% ◀" in lines and f"treatment {'█' * 24} 9.40%" in lines
    assert "Firefox control 0.00%" in lines


def test_a_path_in_the_terminal_falls_as_its_figures_do():
    _, heights, *_ = following(charted(cards.charts()["path"]), "Lift by day")
    glyphs = re.findall("[▁-█]", heights)
    assert glyphs == sorted(glyphs, reverse=True) and (glyphs[0], glyphs[-1]) == ("█", "▁")
    assert heights.endswith("day 1: +20.0% ... day 14: +0.48%")


@pytest.mark.parametrize("chart", cards.charts().values(), ids=cards.charts())
def test_every_figure_of_a_chart_is_text_outside_its_drawing(chart):
    page = body(charted(chart))
    assert page.count("<svg") == page.count('aria-hidden="true"') > 0
    text = re.sub(r"<svg.*?</svg>", "", page, flags=re.DOTALL)
    values = [charts.text(value, chart) for line in chart.lines for value in line.values]
    assert all(each in text for each in (*chart.labels, *values))


def test_a_long_chart_keeps_what_is_marked():
    names = tuple(f"town {n}" for n in range(60))
    chart = Chart("Towns", "bars", "count", names, (Line("units", tuple(range(60))),), marked=("town 57",))
    assert "town 57" in words(charted(chart)) and "These are 8 of 60." in words(charted(chart))
    assert "town 59" in page_words(charted(chart))


@pytest.mark.parametrize("seed", range(40))
def test_any_chart_can_be_drawn(seed):
    noise = random.Random(seed)
    size, pool = noise.choice([1, 2, 9, 70]), noise.sample([None, math.nan, math.inf, 0, -3.5, 1e-9, 0.5, 4e12], 2)
    lines = []
    for n in range(noise.choice([0, 1, 2, 10])):
        values = tuple(noise.choices(pool, k=size))
        intervals = tuple(None if each is None else (each - 1, each + 1) for each in values)
        lines.append(Line(f"line {n}", values, noise.choice([(), intervals])))
    form, scale = noise.choice(["bars", "path", "intervals"]), noise.choice(["count", "number", "share", "lift"])
    names = tuple(f"{'long ' * noise.choice([0, 30])}{n}" for n in range(size))
    card = charted(Chart("Any", form, scale, names, tuple(lines), noise.choice([None, 0, 0.5]), names[-1:]))
    assert max(map(cell_len, to_text(card, width=80).splitlines())) <= 80
    assert not re.search(r"\b(None|nan|inf)\b", body(card) + words(card))
    assert "?" not in printed(card, "ascii")
