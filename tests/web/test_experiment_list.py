"""The list of experiments."""

import re

import pytest

from twyman.service import decisions, experiments, keeping, launch
from twyman.service.refusals import ConflictError
from twyman.store.scorecards import Place
from web.experimenting import OWNER, Trial, in_process
from web.hosting import MARKUP, assert_stays_text, text_of

__all__ = ["in_process"]


def listed(client, **query):
    return re.findall(r'<th scope="row"><a href="[^"]*">([^<]*)</a>', client.open("experiments", **query).text)


def test_an_empty_list_says_what_to_do(viewer, experimenter):
    assert "New experiment" in text_of(experimenter.open("experiments"))
    assert "ask an admin" in text_of(viewer.open("experiments"))


def test_those_that_need_a_person_come_first_and_say_what_is_needed(site, viewer):
    Trial(site, "calm").start()
    Trial(site, "idea")
    Trial(site, "over").start()
    experiments.stop(site.platform, site.actor, "over")
    with pytest.raises(ConflictError):
        Trial(site, "aimless", oec=[]).start()
    Trial(site, "risky", approval=True).start()
    Trial(site, "broken").start()
    keeping.fail(site.platform, Place(site.environment, "broken", 1), "The disk is full.")
    Trial(site, "leaky").start().visit(900, lose=0.5).analyse()
    Trial(site, "harmful").start().visit(800, green={"error": 0.4}).watch()

    needy = ["harmful", "leaky", "broken", "risky", "aimless"]
    assert listed(viewer) == [*needy, "calm", "idea", "over"]
    assert listed(viewer, view="attention") == needy
    assert (listed(viewer, verdict="abort"), listed(viewer, health="block")) == (["harmful"], ["leaky"])
    text = text_of(viewer.open("experiments"))
    for words in (
        "aborted for harm to failed",
        "hides its results",
        "analysis failed",
        "an approval",
        "the gate “Deciding metric”",
    ):
        assert words in text
    assert "The disk is full." in text_of(viewer.open("experiments/broken"))

    decisions.record(site.platform, site.actor, "harmful", "drop", "The button threw errors.")
    launch.cancel(site.platform, site.actor, "risky")
    assert listed(viewer, view="attention") == ["leaky", "broken", "aimless"]
    assert listed(viewer, q="threw") == ["harmful"]


def test_a_win_needs_a_person_until_it_is_shipped(site, viewer):
    Trial(site).start().days(8, 200, green={"purchase": 0.35}).analyse()
    assert re.search(r"green has won.* Running 100% 57% \w+ Ship", text_of(viewer.open("experiments")))
    experiments.ship(site.platform, site.actor, "checkout")
    assert listed(viewer, view="attention") == [] and listed(viewer, view="ended") == ["checkout"]


def test_search_views_and_markup(site, viewer):
    Trial(site, "banner", description=MARKUP, owners=[]).start()
    Trial(site, "basket", hypothesis="Free DELIVERY sells")
    assert_stays_text(viewer.open("experiments"))
    assert_stays_text(viewer.open("experiments", q=MARKUP))
    assert listed(viewer, q="delivery free") == listed(viewer, view="drafts") == ["basket"]
    assert listed(viewer, view="running") == ["banner"]
    assert listed(site.client("experimenter", OWNER), view="mine") == ["basket"]
    assert "Nothing matches" in text_of(viewer.open("experiments", q="nothing", view="x", page="9"))
