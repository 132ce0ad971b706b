from server.support import spec
from twyman.service import alerts
from twyman.service.alerts import Alert
from twyman.store import alerts as outbox
from twyman.store.alerts import Delivery
from web.filling import finished, track
from web.hosting import MARKUP, assert_stays_text, text_of


def raise_alert(site, title, state, identity="one"):
    with site.platform.database.writing() as connection:
        alert = Alert("abort", identity, "checkout", title, f"{title} did harm.", site.path("experiments/checkout"))
        alerts.send(connection, site.environment, alert, site.clock())
        [queued] = outbox.newest(connection, site.environment, None, only_failed=False, limit=1, skip=0)
        error = "The receiver answered 500." if state == "failed" else None
        outbox.route(connection, queued.id, [Delivery(queued.id, "on-call", state, 3, site.clock(), error)])


def test_a_new_platform_says_what_each_question_needs(site, experimenter):
    text = text_of(experimenter.open("health"))
    assert text.count("Not known yet") == 3 and text.count("It needs") == 3 and "No A/A test yet" in text
    assert "Track some first" in text_of(finished(experimenter, experimenter.submit("health/test")))
    assert "has not made a pass yet" in text_of(experimenter.open("scheduler"))
    assert "No alerts" in text_of(experimenter.open("alerts"))


def test_an_aa_test_can_be_run_and_is_shown(site, experimenter):
    site.apply(spec())
    track(site, units=400, days=1)
    text = text_of(finished(experimenter, experimenter.submit("health/test")))
    assert "Real ids hashed 400" in text and "A/A results were significant" in text and "No A/A test yet" not in text


def test_alerts_show_their_delivery_and_an_admin_can_retry(site, viewer, admin):
    raise_alert(site, MARKUP, "failed")
    for number in range(30):
        raise_alert(site, f"Alert {number}", "sent", str(number))
    assert "1 message could not be delivered" in text_of(viewer.open("health"))
    assert "planted" not in (first := viewer.open("alerts")).text and "Older" in text_of(first)
    assert_stays_text(viewer.open("alerts", page=2))
    assert "Failed on-call The receiver answered 500. (3 attempts)" in text_of(viewer.open("alerts", failed=1))
    assert "1 message will be sent again" in text_of(admin.submit("alerts/retry"))
    assert "Waiting on-call" in text_of(viewer.open("alerts", page=2))
    assert "go nowhere" in text_of(admin.submit("alerts/test"))
