import io
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

from render import cards
from twyman.render.terminal import scorecard, to_text


def rows(card):
    """The lines with their spacing collapsed."""
    return [" ".join(line.split()) for line in to_text(card).splitlines()]


def words(card):
    return " ".join(to_text(card).split())


def following(card, start):
    """The lines from the first that begins with `start`."""
    lines = rows(card)
    return lines[next(n for n, line in enumerate(lines) if line.startswith(start)) :]


def printed(card, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, write_through=True)
    Console(file=stream, width=100, force_terminal=True, color_system="standard", no_color=False).print(scorecard(card))
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("width", [100, 80])
@pytest.mark.parametrize("make", cards.EVERY_KIND)
def test_it_fits_without_breaking_a_row(make, width):
    lines = to_text(make(), width=width).splitlines()
    assert max(map(cell_len, lines)) <= width
    assert not {"better", "worse", "moved"} & {line.strip() for line in lines}


def test_verdict_then_health_then_metrics():
    text = words(cards.healthy())
    landmarks = ["14 days", "SHIP", "revenue rose", "WARN", "Correct line 88", "OEC", "Guardrails", "Diagnostics"]
    landmarks += ["revenue by country", "(--control)", "first exposure", "912,000 of 1,000,000", "unreadable (212)"]
    places = [text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)


def test_a_capped_estimate_has_its_raw_figures_beneath():
    estimate, raw, note, *_ = following(cards.healthy(), "revenue 2")
    assert estimate.startswith("revenue 2.000 2.100 +5.0% +2.1% to +7.9% 0.00086") and estimate.endswith("better")
    assert raw == "raw 2.250 2.430 +8.0% 0.01"
    assert note == "capped at 410.0: 12 control, 15 treatment; 31.0% of variance removed"


def test_an_unaltered_estimate_has_no_raw_row_and_shows_pending_units():
    assert following(cards.healthy(), "bought")[1] == "1,234 units pending"


def test_a_ratio_has_its_parts_beneath_and_they_are_not_repeated():
    lines = following(cards.healthy(), "order_value")
    assert lines[1].startswith("├ revenue 2.000") and lines[4].startswith("└ orders 0.04850")
    assert words(cards.healthy()).count("orders") == 1


def test_each_treatment_has_its_own_verdict_and_row():
    card = cards.three_arms()
    assert {"SHIP one-page against control", "ABORT express against control"} <= set(rows(card))
    _, first, second, *_ = following(card, "errors")
    assert first.startswith("one-page") and first.endswith("worse")
    assert second.startswith("express") and second.endswith("better")


def test_no_estimate_gives_the_reason_and_the_raw_means_alone():
    row, note, *_ = following(cards.awkward(), "refunds")
    assert row == "refunds 4.000 6.000"
    assert "Too few units have a value." in note


def test_no_lift_gives_the_difference():
    row, note, *_ = following(cards.awkward(), "profit")
    assert row.startswith("profit -8.000 -6.000 +2.000 +1.686 to +2.314")
    assert "a difference, not a lift" in note


def test_a_blocked_card_withholds_and_says_what_to_do():
    text = words(cards.blocked())
    assert "withheld" in text and "--reveal" in text and cards.MISMATCH.remedy in text
    assert "revenue" not in text


def test_revealed_results_are_untrustworthy_and_win_nothing():
    text = words(cards.revealed())
    assert text.index("untrustworthy") < text.index("+5.0%")
    assert "withheld" not in text and text.count("better") == text.count("lower is better")


def test_many_metrics_show_those_that_decide_or_moved_most():
    text = words(cards.large())
    assert all(f"metric_{n:04} " in text for n in (1, *range(0, 1000, 100)))
    assert "--html has 988 more metrics and 17,980 more segment results" in text
    assert "metric_0001 by country (2 of 6)" in text


def test_many_findings_keep_the_block_and_count_the_rest():
    text = words(replace(cards.blocked(), findings=(*[cards.WARNING] * 30, cards.MISMATCH)))
    assert cards.MISMATCH.message in text and "bad_rows. --html has these 20 more warnings." in text


def test_a_long_name_is_never_cut():
    card = cards.long_names()
    assert card.metrics[1].name in "".join(to_text(card).split())


def test_colour_marks_only_significant_results():
    lines = printed(cards.healthy()).splitlines()
    coloured = [line for line in lines if "32m" in line or "31m" in line]
    assert len(coloured) == 6
    assert all("better" in line or "worse" in line or "SHIP" in line for line in coloured)


def test_users_text_is_neither_markup_nor_an_escape_sequence():
    text = printed(cards.named(cards.MARKUP + "\r\x07\x9b\ud800"))
    assert "[bold red]x[/]\\x1b[2J\\u202e" in text
    assert not any(sequence in text for sequence in ("\x1b[2J", "\u202e", "\r", "\x07", "\x9b"))


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_a_console_without_utf8_gets_plain_bars(encoding):
    assert "--o--" in printed(cards.healthy(), encoding)
    assert "??_revenue" in printed(cards.long_names(), encoding)


def test_plain_text_ignores_a_demand_for_colour(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in to_text(cards.healthy())
