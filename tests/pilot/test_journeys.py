"""From a template to a decision, with nobody acting in between, and with the mail at a real SMTP server."""

import json

import pytest
from pytest import approx

from alerts.receivers import mail_server
from pilot.shop import HERE, KEY, METRICS
from server.support import KIM
from twyman.service import apply, experiments, launch, timeline
from twyman.service.refusals import ConflictError

OWNER = "kim@example.org"
TEAM = {"oec": ["bought"], "guardrails": ["failed"], "owners": [OWNER]}


@pytest.fixture
def mail(shop):
    with mail_server() as box:
        shop.reopen(url="https://ab.example.org", owners={"url": box.url, "domains": ["example.org"]})
        yield box


def subjects(mail):
    assert all(to == [OWNER] for to, _ in mail.received)
    return [message["Subject"] for _, message in mail.received]


def press_start(shop, **keys):
    apply.apply(shop.platform, KIM, json.dumps({"metrics": METRICS, "experiments": {KEY: TEAM | keys}}))
    launch.start(shop.installation, KIM, KEY)
    shop.tick()


def ramp_up(shop, key=KEY, **rates):
    """Gives the shares that were served."""
    shares = [shop.status(key).share]
    while shop.status(key).ramp.next:
        shop.clock.advance(hours=6)
        shop.visit(100, key, **rates)
        shop.tick(seconds=1)
        shares.append(shop.status(key).share)
        assert len(shares) < 6
    return shares


def test_a_win_goes_through_its_ramp_to_ship(shop, mail):
    press_start(shop, template="ab")
    assert ramp_up(shop, treatment={"purchase": 0.27}) == [0.01, 0.1, 1]
    shop.week(400, treatment={"purchase": 0.27})
    shop.tick(minutes=1)
    assert (shop.status().state, shop.verdicts()) == ("running", {"treatment": "ship"})
    [subject] = subjects(mail)
    assert "checkout: ship for treatment" in subject
    assert "https://ab.example.org/app/production/experiments/checkout" in mail.received[0][1].get_body().get_content()
    experiments.ship(shop.platform, KIM, KEY)
    assert shop.assign("anyone").variant == "treatment"
    story = timeline.timeline(shop.platform, HERE, KEY)
    assert [each.action for each in story if each.actor] == ["add", "start", "step", "step", "verdict", "ship"]
    assert {each.kind for each in story} == {"definition", "gate", "decision", "step", "alert"}


def test_harm_is_aborted_at_the_first_step(shop, mail):
    press_start(shop, template="ab")
    shop.visit(600, treatment={"error": 0.2})
    shop.tick(seconds=10)
    [abort] = shop.status().aborts
    assert (shop.status().state, abort.metric) == ("aborted", "failed")
    shop.reopen(url="https://ab.example.org", owners={"url": mail.url, "domains": ["example.org"]})
    shop.tick(minutes=20)
    [subject] = subjects(mail)
    assert "checkout was aborted for harm to failed" in subject
    assert shop.verdicts() == {"treatment": "abort"} and "step" not in shop.actions()


def test_a_borderline_win_ships_after_its_replication(shop, mail):
    press_start(shop, template="ab", duration="7d", certify=True, ramp=[])
    shop.week(400, treatment={"purchase": 0.236})
    found = shop.status()
    assert (found.state, found.run, found.replicates, found.scorecard) == ("running", 2, 1, None)
    assert shop.report(run=1)["verdicts"]["treatment"]["verdict"] == "replicate"
    assert {shop.assign(unit).variant for unit in shop.enrolled["control"]} == {"control", "treatment"}
    with pytest.raises(ConflictError, match="has not won in it yet"):
        experiments.ship(shop.platform, KIM, KEY)

    shop.tick()
    shop.week(400, treatment={"purchase": 0.25})
    assert (shop.verdicts(), shop.status().run) == ({"treatment": "ship"}, 2)
    report = shop.report()
    [both] = report["replications"]
    assert sum(report["units"].values()) == 2800 and any("a rerun of run 1" in each for each in report["notes"])
    assert (both["original"], both["original_lift"], both["lift"]) == (
        "run 1",
        approx(0.18, abs=0.02),
        approx(0.25, abs=0.02),
    )
    experiments.ship(shop.platform, KIM, KEY)
    assert shop.status().winner == "treatment"
    first, second, third = subjects(mail)
    assert "checkout: replicate for" in first and "rerun of checkout" in second and "checkout: ship for" in third


def test_a_rerun_needs_no_room_and_serves_no_aborted_arm(shop):
    ramp = [{"share": "10%", "hold": "1h"}, {"share": "100%"}]
    shop.start(variants={"control": 1, "green": 1, "red": 1}, layer="page", ramp=ramp)
    experiments.set_share(shop.platform, KIM, KEY, 0.5)
    shop.visit(1500, red={"error": 0.3})
    shop.tick(seconds=30)
    launch.replicate(shop.platform, KIM, KEY)
    assert {shop.assign(f"v{n}").variant for n in range(200)} == {"control", "green"}
    assert (shop.status().share, shop.status().aborted) == (0.5, ["red"])
    shop.visit(1000)
    shop.tick(minutes=30)
    assert shop.verdicts() == {"green": "continue", "red": "abort"} and shop.kinds() == ["abort"]
    assert sum(shop.report()["units"].values()) == 1000


def test_a_rerun_certifies_only_what_had_won(shop):
    shop.start(duration="7d", certify=True)
    launch.replicate(shop.platform, KIM, KEY)
    shop.week(400, green={"purchase": 0.27})
    assert (shop.status().run, shop.status().replicates) == (3, 2)


def test_a_win_after_a_warm_up_is_analysed_once_and_ships(shop, monkeypatch):
    monkeypatch.delattr("twyman.api.log_run._with_exclusions")
    shop.start(ramp=[{"targeting": {"staff": True}, "hold": "1h"}, {"share": "100%"}])
    shop.clock.advance(hours=1)
    shop.visit(150, attributes={"staff": True})
    shop.tick(minutes=1)
    shop.week(400, green={"purchase": 0.27})
    assert shop.verdicts() == {"green": "ship"}


def test_shipping_without_the_rerun_needs_an_override_with_a_reason(shop):
    press_start(shop, template="ab", certify=True)
    for options in [{}, {"override": True}, {"reason": "A sale"}]:
        with pytest.raises(ConflictError, match="independent rerun"):
            experiments.ship(shop.platform, KIM, KEY, **options)
    experiments.ship(shop.platform, KIM, KEY, override=True, reason="A sale")
    [entry] = shop.platform.audit_log(HERE, limit=1)
    assert entry.reason == "A sale" and "rerun" in entry.detail["overrode"]
