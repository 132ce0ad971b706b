import re
from dataclasses import replace

import pytest

from render import cards
from twyman.render import labels
from twyman.render.html import to_html, to_notebook
from twyman.scorecard import Method


def body(card):
    return re.search(r"<main>(.*)</main>", to_html(card), re.DOTALL)[1]


def test_verdict_then_health_then_metrics():
    page = body(cards.healthy())
    landmarks = ["Ship", "Health", "Correct line 88", "OEC", "Guardrails", "Diagnostics", "912,000 of 1,000,000"]
    places = [page.index(landmark) for landmark in landmarks]
    assert places == sorted(places)


@pytest.mark.parametrize("make", cards.EVERY_KIND)
def test_the_page_needs_nothing_else_and_shows_no_missing_value(make):
    assert not re.search(r"https?:|url\(|@import|\ssrc=", to_html(make()))
    assert not re.search(r"\b(None|nan|no effect)\b", body(make()))


@pytest.mark.parametrize("render", [to_html, to_notebook])
def test_users_text_stays_text(render):
    page = render(cards.named(cards.MARKUP + "\ud800")).encode()
    assert b"&lt;img src=x onerror" in page
    assert b"<img" not in page and b"\x1b" not in page and page.count(b"</script>") == 1


def test_a_blocked_page_holds_no_figures():
    page = body(cards.blocked())
    assert labels.WITHHELD in page and cards.MISMATCH.remedy in page
    assert "revenue" not in page


def test_every_revealed_section_is_untrustworthy_and_uncoloured():
    page = body(cards.revealed())
    assert labels.REVEALED in page and page.count("Untrustworthy") == 3
    assert not re.search(r"class=[^>]*(better|worse)", page)


@pytest.mark.parametrize("make", cards.EVERY_KIND)
def test_every_term_used_is_explained(make):
    page = body(make())
    assert set(re.findall(r"data-term=(\w+)", page)) <= set(re.findall(r'data-meaning="(\w+)"', page))


def test_the_interval_is_named_by_the_method():
    page = body(replace(cards.healthy(), method=Method(0.05, sides=1)))
    assert "90% interval" in page and "95% interval" not in page


def test_segments_of_a_metric_without_a_lift_are_all_differences():
    page = body(cards.awkward())
    assert "<th>Difference<th>" in page and "+1.200" in page and "+40.0%" not in page


def test_a_metric_with_its_segments_costs_a_few_kilobytes():
    assert len(to_html(cards.large(100))) < 100 * 5_000
