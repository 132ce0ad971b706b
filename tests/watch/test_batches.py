"""The watch over a bandit, whose arms hold units of different ages."""

from twyman.lifecycle.course import Batch
from twyman.store import runs

BANDIT = {"design": {"kind": "bandit"}, "duration": "14d", "oec": ["requests"]}
LATER = {"control": 0.1, "new": 0.9}


def second_batch(site):
    site.start(**BANDIT)
    site.visit(4000)
    site.look(days=1)
    with site.platform.change(site.actor, "") as change:
        run = change.workspace.runs["test"].reweighed(Batch(2, change.now, LATER))
        runs.save(change.connection, change.environment, run)
        change.record("reweigh", "test")


def test_old_weights_just_after_a_change_are_no_mismatch_but_later_ones_are(site):
    second_batch(site)
    site.look(seconds=30)
    site.visit(2000)
    site.look(hours=1)
    site.weights = LATER
    site.visit(2000)
    assert site.look(hours=3).mismatch is None
    site.weights = {"control": 1, "new": 1}
    site.visit(500)
    assert "control had" in site.look(hours=3).mismatch.evidence


def test_an_arm_full_of_busy_new_units_is_not_harmed_but_real_harm_shows(site):
    second_batch(site)
    site.look(hours=1)
    site.weights = LATER
    site.visit(6000, control=0.3, new=0.3)  # pooled, this is 22% against 7%
    site.look(seconds=5)
    assert site.harmed(minutes=2) == set()
    site.look(hours=1)
    site.visit(6000, control=0.3, new=0.7)
    site.look(seconds=5)
    assert site.harmed(minutes=2) == {("new", "errors")}
