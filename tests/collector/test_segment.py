"""Segment's tracking API."""

import base64
from datetime import UTC, datetime

import pytest
from segment.analytics import Client

from collector.support import DAY, NOON, Server, column, stored

VIEWED = {"type": "track", "event": "Experiment Viewed"}


def links(log):
    return sorted((row["user_id"], row["alias"]) for row in stored(log, "identities"))


def test_the_official_client_against_a_real_server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server, errors = Server(tmp_path), []
    with server.running():
        client = Client("secret", host=server.url, gzip=True, on_error=lambda *error: errors.append(error))
        client.track("u1", "Experiment Viewed", {"experiment_id": "e", "variation_id": "b", "country": "FR"})
        client.track("u1", "Order Completed", {"revenue": 12.5}, timestamp=datetime.fromtimestamp(NOON, UTC))
        client.track("u1", "Broken", {"ratio": float("nan")})
        for _ in range(2):
            client.track(7, "Retried", message_id="once")
        client.identify("u1", {"plan": "pro"}, anonymous_id="phone")
        client.alias("laptop", "u1")
        client.page("u1", name="Home")
        client.screen("u1", name="Cart")
        client.group("u1", "team")
        client.shutdown()
    assert errors == []
    events = {row["event"]: row for row in stored(server.log)}
    assert sorted(column(server.log, "event")) == ["Order Completed", "Retried", "page", "screen"]
    assert (events["Order Completed"]["value"], events["Order Completed"]["original_timestamp"].timestamp()) == (
        12.5,
        NOON,
    )
    assert (events["Retried"]["user_id"], events["page"]["name"]) == ("7", "Home")
    [seen] = stored(server.log, "exposures")
    assert (seen["experiment"], seen["variant"], seen["version"], seen["country"]) == ("e", "b", None, "FR")
    assert links(server.log) == [("u1", "laptop"), ("u1", "phone")]
    assert ["NaN" in reject["reason"] for reject in server.log.rejected("production")] == [True]


@pytest.mark.parametrize("short", [False, True])
def test_every_path(post, log, short):
    message = {"userId": "u1", "event": "bought", "previousId": "old", "_metadata": {}, "properties": []}
    for name in ("track", "identify", "alias", "page", "screen", "group", "batch"):
        body = {"batch": [message | {"type": "track"}]} if name == "batch" else message
        assert post(f"/v1/{name[0] if short else name}", body).json() == {"success": True, "accepted": 1, "rejected": 0}
    assert (sorted(column(log, "event")), links(log)) == (["bought", "bought", "page", "screen"], [("u1", "old")])


def test_each_way_to_give_the_key(post):
    message = {"userId": "u1", "event": "e"}
    basic = {"Authorization": "Basic " + base64.b64encode(b"secret:").decode()}
    assert post("/v1/track", message, headers=basic).status_code == 200
    for headers in ({"Content-Type": "text/plain"}, {"Authorization": "Bearer of-another-service"}):
        assert post("/v1/t", message | {"writeKey": "public"}, headers=headers).status_code == 200
        assert post("/v1/t", message | {"writeKey": "wrong"}, headers=headers).status_code == 401


def test_what_the_browser_client_asks_first(post):
    settings = post("/v1/projects/public/settings", method="GET", headers={})
    assert settings.json() == {
        "integrations": {"Segment.io": {"apiKey": "public", "apiHost": "collector.test/v1", "protocol": "http"}},
        "metrics": {"sampleRate": 0, "host": "collector.test/v1"},
    }
    proxied = post("/v1/projects/public/settings", method="GET", headers={"X-Forwarded-Proto": "https"})
    assert proxied.json()["integrations"]["Segment.io"]["protocol"] == "https"
    assert post("/v1/projects/wrong/settings", method="GET", headers={}).status_code == 401
    allowed = post("/v1/t", method="OPTIONS", headers={}).headers
    assert all(name in allowed["Access-Control-Allow-Headers"] for name in ("Authorization", "X-Retry-Count"))
    assert "Retry-After" in settings.headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize("path", ["/v1/import", "/v1/import/"])
def test_where_the_clients_for_ruby_and_java_post(post, log, path):
    assert post(path, {"batch": [{"type": "track", "userId": "u1", "event": "e"}]}).json()["accepted"] == 1
    assert column(log, "user_id") == ["u1"]


def test_both_ids_give_the_account_the_event_and_one_link_a_day(post, log, clock):
    message = {"userId": "account", "anonymousId": "phone", "event": "e"}
    for clock.now in (NOON, NOON + 1, NOON + DAY):
        post("/v1/track", message)
    post("/v1/track", message | {"userId": None})
    post("/v1/alias", {"userId": "same", "previousId": "same"})
    ids = sorted((row["user_id"], row["anonymous_id"]) for row in stored(log))
    assert (ids, links(log)) == ([("account", "phone")] * 3 + [("phone", "phone")], [("account", "phone")] * 2)


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"experiment_name": "Checkout", "variation_name": "B"}, ("account", "Checkout", "B", None)),
        ({"experiment_id": 7, "variation_id": 0, "variation_name": "B", "version": "3"}, ("account", "7", "0", 3)),
        ({"experiment_id": "e", "variation_id": "b", "unit_type": "device"}, ("phone", "e", "b", None)),
        ({"experiment_id": "e", "variation_id": "b", "unit": "team", "version": 2}, ("team", "e", "b", 2)),
    ],
)
def test_an_exposure(post, log, properties, expected):
    post("/v1/track", VIEWED | {"userId": "account", "anonymousId": "phone", "properties": properties})
    [row] = stored(log, "exposures")
    assert ((row["user_id"], row["experiment"], row["variant"], row["version"]), stored(log)) == (expected, [])


def test_the_value(post, log):
    bags = [{"total": 3, "value": 2, "revenue": 0}, {"total": "3.5", "value": "blue"}, {"value": True}, {}]
    post("/v1/batch", {"batch": [{"type": "track", "userId": "u", "event": "e", "properties": bag} for bag in bags]})
    assert column(log, "value") == [0, 3.5, None, None]


def test_a_wrong_clock_is_corrected(post, log):
    times = {"timestamp": "2026-03-02T10:55:00.000+01:00", "sentAt": "2026-03-02T10:00:00Z"}
    post("/v1/t", {"userId": "u", "event": "e"} | times)
    assert column(log, "timestamp")[0].timestamp() == NOON - 300


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ({"type": "track", "event": "e", "userId": ""}, "`userId` or `anonymousId`"),
        ({"type": "track", "userId": "u"}, "`event`"),
        ({"userId": "u"}, "`type`"),
        ({"type": "alias", "userId": "u"}, "`previousId`"),
        ({"type": "page", "userId": "u", "timestamp": "yesterday"}, "ISO 8601"),
        ({"type": "page", "userId": 1.5}, "`userId`"),
        (VIEWED | {"userId": "u", "properties": {"experiment_id": "e"}}, "`variation_id`"),
    ],
)
def test_a_bad_message_is_kept_without_its_key(post, log, message, reason):
    reply = post("/v1/batch", {"batch": [message | {"writeKey": "secret"}, {"type": "page", "userId": "u"}]})
    [reject] = log.rejected("production")
    assert (reply.status_code, len(stored(log))) == (200, 1)
    assert reason in reject["reason"]
    assert "secret" not in reject["event"]
