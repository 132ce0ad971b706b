"""From a template to a decision, with nobody acting in between, and with the mail at a real SMTP server."""

import json

import pytest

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
    [rerun] = shop.status().reruns
    assert (shop.verdicts(), shop.status(rerun).state) == ({"treatment": "replicate"}, "running")
    with pytest.raises(ConflictError, match=f"has not won in {rerun}"):
        experiments.ship(shop.platform, KIM, KEY)
    experiments.stop(shop.platform, KIM, KEY)

    shop.tick()
    shop.week(400, rerun, treatment={"purchase": 0.25})
    assert shop.verdicts(rerun) == {"treatment": "ship"}
    assert shop.report(rerun)["replications"][0]["original"] == KEY
    experiments.stop(shop.platform, KIM, rerun)
    experiments.ship(shop.platform, KIM, KEY)
    assert (shop.status().winner, shop.status().reruns) == ("treatment", [rerun])
    first, second, third = subjects(mail)
    assert "checkout: replicate for" in first and "rerun of checkout" in second and f"{rerun}: ship for" in third


def test_shipping_without_the_rerun_needs_an_override_with_a_reason(shop):
    press_start(shop, template="ab", certify=True)
    for options in [{}, {"override": True}, {"reason": "A sale"}]:
        with pytest.raises(ConflictError, match="independent rerun"):
            experiments.ship(shop.platform, KIM, KEY, **options)
    experiments.ship(shop.platform, KIM, KEY, override=True, reason="A sale")
    [entry] = shop.platform.audit_log(HERE, limit=1)
    assert entry.reason == "A sale" and "rerun" in entry.detail["overrode"]
