"""OFREP, by hand and with the official Python provider."""

import pytest
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

from server.running import bearer, eventually
from server.support import spec
from twyman_sdk.rules import Rules

FLAGS = "/ofrep/v1/evaluate/flags"
KEYS = {
    "targeting": {"country": ["US"]},
    "params": {"control": {"size": 1, "tags": ["a"]}, "green": {"size": 2}},
    "flags__rate": {"value": 1, "default": 0.5},
    "flags__limit": {"value": 7, "default": 3, "share": 0},
    "flags__theme": {"value": {"ink": "red"}, "default": {}},
    "flags__beta": {"targeting": {"user_id": ["u1"]}},
    "experiments__secret": {"variants": {"a": 1, "b": 1}, "control": "a"},
}


@pytest.fixture
def started(server):
    server.apply(spec(**KEYS))
    server.post("/v1/experiments/checkout/start").raise_for_status()
    return server


def ask(server, flag="", key=None, **context):
    return server.post(f"{FLAGS}/{flag}".rstrip("/"), key, context={"targetingKey": "u1", "country": "US"} | context)


def test_the_official_provider_reads_every_type_and_agrees_with_the_sdk(started):
    key = started.key("sdk")
    provider = OFREPProvider(started.url, headers_factory=lambda: {"X-API-Key": key}, timeout=60)
    provider.session.trust_env = False
    api.set_provider(provider, "twyman")
    client, rules = api.get_client("twyman"), Rules(started.get("/v1/config").json())
    eventually(lambda: client.get_provider_status().name == "READY")
    for unit in map(str, range(20)):
        details = client.get_string_details("checkout", "default", EvaluationContext(unit, {"country": "US"}))
        expected = rules.evaluate("checkout", unit, {"country": "US"})
        assert (details.value, details.variant, details.reason) == (expected.variant, expected.variant, "SPLIT")
        assert details.flag_metadata["params.size"] == expected.params["size"]
    user = EvaluationContext("u1")
    outside = client.get_string_details("checkout", "default", user)
    assert (outside.value, outside.error_code, outside.flag_metadata["reason"]) == ("control", None, "not_targeted")
    assert client.get_boolean_value("dark", False, user) is True
    assert client.get_float_value("rate", 0.0, user) == 1.0
    assert client.get_integer_value("limit", 0, user) == 3
    assert client.get_object_value("theme", {}, user) == {"ink": "red"}
    assert client.get_boolean_details("nothing", False, user).error_code.name == "FLAG_NOT_FOUND"
    assert client.get_boolean_details("dark", False).error_code.name == "TARGETING_KEY_MISSING"
    started.post("/v1/flags/dark/switch", on=False)
    off = client.get_boolean_details("dark", True, user)
    assert (off.value, off.reason) == (False, "DISABLED")
    api.clear_providers()


def test_only_a_single_read_logs_an_exposure_and_only_once(started):
    ask(started, targetingKey="bulk")
    ask(started, "checkout", targetingKey="opted-out", logExposure=False)
    ask(started, "checkout", targetingKey="abroad", country="FR")
    for unit in ("u1", "u1", "u1", "last"):
        ask(started, "checkout", targetingKey=unit, email="kim@example.org")
    events = eventually(lambda: "last" in (found := started.get("/v1/events/recent")).text and found.json())
    assert [(each["unit"], each["attributes"]) for each in events] == [(u, {"country": "US"}) for u in ("last", "u1")]


def test_the_bulk_tag_follows_the_answer(started):
    def again(country):
        body = {"context": {"targetingKey": "u1", "country": country}}
        return started.http.post(f"{FLAGS}?flagConfigEtag=1", json=body, headers=bearer(started.admin) | held)

    first = ask(started)
    held = {"If-None-Match": first.headers["ETag"]}
    assert (again("US").status_code, again("US").content, again("FR").status_code) == (304, b"", 200)
    for flag in first.json()["flags"]:
        assert flag.keys() == {"key", "value", "variant", "reason", "metadata"}
        assert flag["reason"] in ("STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED")
        assert all(isinstance(value, str | int | float) for value in flag["metadata"].values())


def test_a_browser_key_learns_only_what_is_public(started):
    browser = started.key("browser")
    assert ask(started, "beta").json()["value"] is True and ask(started, "beta", browser).json()["value"] is False
    assert ask(started, "secret", browser).status_code == 404 and "secret" not in ask(started, "", browser).text


def test_pages_on_other_origins_may_call(started):
    allowed = started.http.options(FLAGS).headers["Access-Control-Allow-Headers"]
    assert all(name in allowed for name in ("Content-Type", "Authorization", "X-API-Key", "If-None-Match"))
    for response in (ask(started), ask(started, "", "wrong")):
        assert response.headers["Access-Control-Allow-Origin"] == "*"
        assert "ETag" in response.headers["Access-Control-Expose-Headers"]


def test_errors_have_the_protocols_form(started):
    for body, code in [
        (b"{", "PARSE_ERROR"),
        (b'{"context": []}', "INVALID_CONTEXT"),
        (b'{"context": {"targetingKey": 1.5}}', "INVALID_CONTEXT"),
        (b'{"context": {"targetingKey": ""}}', "TARGETING_KEY_MISSING"),
        (b"", "TARGETING_KEY_MISSING"),
    ]:
        for path, named in [(FLAGS, None), (f"{FLAGS}/dark", "dark")]:
            response = started.http.post(path, content=body, headers=bearer(started.admin))
            error = response.json()
            assert (response.status_code, error["errorCode"], error.get("key")) == (400, code, named)
            assert error["errorDetails"]
