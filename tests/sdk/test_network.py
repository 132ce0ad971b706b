"""The client against a stand-in server on loopback."""

from itertools import pairwise

import pytest

from sdk.support import KEY, Collector, configured, eventually
from twyman.lifecycle.served import Served


def test_it_learns_of_a_stop_and_polls_cheaply(collector, connect):
    client = connect(poll_interval=0.02)
    assert client.assign("exp", "u1").enrolled
    eventually(lambda: 304 in collector.polls)
    collector.config = configured(Served("stopped"))
    eventually(lambda: client.assign("exp", "u1").reason == "stopped")


@pytest.mark.parametrize(
    ("before", "after"),
    [(Served("running", 1), Served("running", 2)), (Served("running", audience={"staff": True}), Served("running"))],
)
def test_a_restart_or_the_end_of_a_warm_up_is_a_new_exposure(collector, connect, before, after):
    collector.config = configured(before)
    client = connect(poll_interval=0.02)
    first = client.assign("exp", "u1", {"staff": True})
    collector.config = configured(after)
    eventually(lambda: client.assign("exp", "u1", {"staff": True}) != first)
    assert client.flush()
    assert [event["variant"] for event in collector.events("exposure")] == [first.variant] * 2


def test_nothing_waits_for_a_server_that_hangs(collector, connect):
    collector.answering.clear()
    client = connect(start_wait=0)
    assert client.assign("exp", "u1").reason == "no_config"
    assert client.status().config_age is None
    assert not client.wait_until_ready(0.01)
    collector.answering.set()
    assert client.wait_until_ready(20)
    assert client.assign("exp", "u1").enrolled


@pytest.mark.parametrize("reply", [(503, {}), (200, {}, b"<html>"), (200, {}, b"{}"), (200, {}, b'{"format": 2}')])
def test_the_last_good_configuration_is_kept_with_its_age(collector, connect, reply):
    client = connect(poll_interval=0.02)
    collector.poll_reply = reply
    eventually(lambda: client.status().last_problem and client.status().config_age > 0.1)
    assert client.assign("exp", "u1").enrolled
    collector.poll_reply = None
    eventually(lambda: client.status().config_age < 0.1)


def test_a_wrong_key_is_named_as_the_cause_and_not_logged(connect, caplog):
    assert connect(key="wrong-key").assign("exp", "u1").reason == "no_config"
    connect(key="wrong\nkey")
    assert "check the key" in caplog.text
    assert "wrong" not in caplog.text


def test_a_retry_keeps_the_ids_and_obeys_retry_after(collector, connect):
    collector.script = [(503, {}), (429, {"Retry-After": "1"})]
    client = connect()
    client.track("purchase", "u1", 12.5)
    assert client.flush(20)
    assert [body["events"] for body in collector.uploads] == [collector.events("track")] * 3
    *_, (asked, retried) = pairwise(body["sent_at"] for body in collector.uploads)
    assert retried >= asked + 1
    assert (client.status().sent, client.status().dropped) == (1, 0)


def test_an_upload_is_dated_by_the_clock_of_its_events(collector, connect):
    client = connect(clock=lambda: 1234.5)
    client.track("purchase", "u1")
    assert client.flush(20)
    assert [(body["sent_at"], body["events"][0]["time"]) for body in collector.uploads] == [(1234.5, 1234.5)]


def test_a_refused_exposure_is_reported_and_logged_again(collector, connect):
    collector.script = [(400, {})]
    client = connect(flush_interval=60)
    client.assign("exp", "u1")
    assert not client.flush()
    client.assign("exp", "u1")
    assert client.flush()
    assert [len(collector.events(kind)) for kind in ("exposure", "dropped")] == [1, 1]


def test_a_full_queue_accounts_for_every_event(collector, connect):
    client = connect(queue_size=10)
    collector.answering.clear()
    for n in range(25):
        client.track("view", f"u{n % 2}")
    collector.answering.set()
    assert client.flush()
    drops = {"u0": 0, "u1": 0}
    for report in collector.events("dropped"):
        drops[report["unit"]] += report["count"]
    assert (len(collector.events("track")), drops) == (10, {"u0": 8, "u1": 7})
    assert (client.status().sent, client.status().dropped, client.status().queued) == (10, 15, 0)


def test_drops_of_many_units_are_still_all_counted(collector, connect):
    client = connect(queue_size=1)
    collector.answering.clear()
    for n in range(3001):
        client.assign("exp", n)
    collector.answering.set()
    assert client.flush()
    assert sum(report["count"] for report in collector.events("dropped")) == 3000
    assert len(collector.events("dropped")) < 1000
    client.assign("exp", 3000)
    assert client.flush()
    assert [event["unit"] for event in collector.events("exposure")] == ["0", "3000"]


def test_batches_are_split_by_bytes_and_by_count(collector, connect):
    client = connect()
    for n in range(100):
        client.track("view", n, properties={"page": "x" * 20_000})
    for n in range(6000):
        client.assign("exp", n)
    assert client.flush(30)
    assert (len(collector.events("track")), len(collector.events("exposure"))) == (100, 6000)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed_and_loses_nothing(collector, connect, status):
    elsewhere = Collector()
    try:
        collector.poll_reply = (status, {"Location": f"{elsewhere.url}/v1/config"})
        collector.script = [(status, {"Location": f"{elsewhere.url}/v1/events"})]
        client = connect(key=KEY)
        client.track("purchase", "u1")
        assert client.flush()
        assert (elsewhere.polls, elsewhere.uploads, len(collector.events("track"))) == ([], [], 1)
        assert "redirects" in client.status().last_problem
    finally:
        elsewhere.stop()
