"""The client with a configuration and a sink."""

import asyncio
import enum
import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdk.support import AB, config_of, configured
from twyman.lifecycle.served import Served
from twyman_sdk import CacheStore, Client, SessionStore
from twyman_sdk.assignment import REASONS

UNITS = [f"u{n}" for n in range(300)]


def test_an_exposure_is_logged_once(offline):
    client, delivered = offline(configured())
    answers = {client.assign("exp", unit, {"country": "US"}) for unit in (42, "42", np.int64(42))}
    [answer], [event] = answers, delivered()
    assert answer.enrolled
    assert event == {
        "type": "exposure", "id": event["id"], "time": event["time"], "unit": "42", "experiment": "exp",
        "variant": answer.variant, "version": 1, "attributes": {"country": "US"},
    }  # fmt: skip


def test_units_that_are_not_enrolled_are_not_exposed(offline):
    client, delivered = offline(configured(targeting={"country": "US"}, overrides={"qa": "b"}))
    answers = [
        client.assign("exp", unit, {"country": country})
        for unit, country in [(None, "US"), ("", "US"), ("u1", "FR"), ("qa", "US")]
    ]
    assert [(each.variant, each.enrolled) for each in answers] == [("a", False)] * 3 + [("b", False)]
    assert client.assign("exp", "u2", {"country": "US"}, expose=False).enrolled
    assert delivered() == []


def test_the_filter_is_bounded_and_keeps_regulars(offline):
    client, delivered = offline(configured(), filter_size=20)
    for unit in [*UNITS, "u0"]:
        client.assign("exp", unit)
        client.assign("exp", "regular")
    units = [event["unit"] for event in delivered()]
    assert (units.count("regular"), units.count("u0")) == (1, 2)


def test_later_changes_to_the_callers_objects_change_nothing(offline):
    config = configured(params={"a": {"tags": ["x"]}})
    client, delivered = offline(config)
    attributes, properties = {"country": "US"}, {"items": ["hat"]}
    client.assign("exp", "u1", attributes).params["tags"].append("y")
    client.track("purchase", "u1", 2, properties)
    attributes["country"] = "FR"
    properties["items"].clear()
    config["experiments"]["exp"]["variants"][0]["params"]["tags"].clear()
    exposure, purchase = delivered()
    assert (exposure["attributes"], purchase["properties"]) == ({"country": "US"}, {"items": ["hat"]})
    assert [client.assign("exp", unit).params for unit in ("u1", None)] == [{"tags": ["x"]}] * 2


def test_everyday_python_values_are_understood(offline):
    plan = enum.Enum("Plan", {"PRO": "pro"}).PRO
    client, delivered = offline(configured(targeting={"plan": "pro", "spend": {"above": 1}}))
    unit = uuid.UUID(int=7)
    assert client.assign("exp", unit, {"plan": plan, "spend": Decimal("1.5"), "n": np.int64(3), "x": np.nan}).enrolled
    client.track("purchase", unit, Decimal("12.5"), {"day": date(2026, 3, 2), "plan": plan, "gift": np.True_})
    exposure, purchase = delivered()
    assert (exposure["unit"], exposure["attributes"]) == (str(unit), {"plan": "pro", "spend": 1.5, "n": 3})
    assert (purchase["value"], purchase["properties"]) == (12.5, {"day": "2026-03-02", "plan": "pro", "gift": True})


def test_declared_segments_survive_a_flood_of_attributes(offline):
    client, delivered = offline(configured(segments=["country"]))
    client.assign("exp", "u1", {f"a{n}": n for n in range(100)} | {"country": "US"})
    [event] = delivered()
    assert (len(event["attributes"]), event["attributes"]["country"]) == (50, "US")


def nested(depth):
    return {"x": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    "bad",
    [{"properties": {"x": object()}}, {"value": float("nan")}, {"value": "much"}, {"properties": {"x": "x" * 40_000}},
     {"properties": nested(70)}, {"properties": {"x": "\ud800"}}, {"properties": 7}],
)  # fmt: skip
def test_a_bad_event_is_reported_and_spoils_no_other(offline, caplog, bad):
    client, delivered = offline(configured())
    client.track("first", "u1")
    client.track("second", "u1", **bad)
    client.track("third", "u1", properties={"mood": "😀"})
    assert [event["event"] for event in delivered() if event["type"] == "track"] == ["first", "third"]
    assert [(event["unit"], event["count"]) for event in delivered() if event["type"] == "dropped"] == [("u1", 1)]
    assert "dropped" in caplog.text


def test_nothing_raises_whatever_is_passed(offline):
    client, _ = offline(configured(targeting={"x": {"at_least": 1, "not_in": ["7"], "version_below": "9"}}))
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.just("exp")
    anything = st.recursive(
        scalars, lambda inner: st.lists(inner) | st.dictionaries(st.just("x") | scalars, inner), max_leaves=4
    )

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(anything, anything, anything)
    def check(first, second, third):
        assert {client.assign(key, second, third).reason for key in (first, "exp")} <= set(REASONS)
        client.track(first, second, third, third)
        client.link(first, second)

    check()
    assert client.flush()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"config": {"flags": 3}},
        {"config": "{}"},
        {"url": "twyman.example", "key": "k"},
        {"url": "http://127.0.0.1"},
    ],
)
def test_a_client_that_is_set_up_wrongly_says_so_and_gives_defaults(arguments, caplog):
    with Client(**arguments) as client:
        answer = client.assign("exp", "u1", default="a")
        assert (answer.variant, answer.enrolled, answer.reason) == ("a", False, "no_config")
        assert not client.wait_until_ready()
    assert "Twyman" in caplog.text


def test_one_bad_entry_spoils_no_other(offline, caplog):
    config = config_of({"experiments": {"x": AB | {"targeting": {"country": "US"}}, "y": AB}})
    config["experiments"]["x"]["targeting"][0]["operator"] = "sounds_like"
    client, _ = offline(config)
    answers = [client.assign(key, "u1", {"country": "US"}) for key in ("x", "y", "z")]
    assert [each.reason for each in answers] == ["bad_config", "assigned", "unknown_key"]
    assert "sounds_like" in caplog.text


def test_a_sink_that_fails_is_tried_again():
    calls = []

    def sink(events):
        calls.append(list(events))
        events.clear()
        if len(calls) == 1:
            raise OSError("full")

    with Client(config=configured(), sink=sink) as client:
        client.track("purchase", "u1")
        assert client.flush()
    assert len(calls[0]) == 1
    assert calls == [calls[0]] * 2


def test_events_with_nowhere_to_go_are_reported(caplog):
    with Client(config=configured()) as client:
        client.assign("exp", "u1")
        assert not client.flush()
    client.track("late", "u1")
    assert (client.status().sent, client.status().dropped) == (0, 2)
    assert "no `sink`" in caplog.text


def test_threads_log_each_unit_once(offline):
    client, delivered = offline(configured())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda _: [client.assign("exp", n).variant for n in range(5000)], range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert all(each == answers[0] for each in answers)
    assert sorted(int(event["unit"]) for event in delivered()) == list(range(5000))
    assert len({event["id"] for event in delivered()}) == 5000


def test_tasks_share_a_client(offline):
    client, delivered = offline(configured())

    async def visit(unit):
        client.assign("exp", unit)
        await asyncio.sleep(0)
        client.track("view", unit)

    async def main():
        await asyncio.gather(*map(visit, UNITS))
        assert await asyncio.to_thread(client.flush)

    asyncio.run(main())
    assert len(delivered()) == 2 * len(UNITS)


def test_a_fraction_of_requests_leaves_the_applications_random_numbers_alone(offline):
    client, delivered = offline(configured(Served("running", requests=0.25)))
    state = random.getstate()
    served = sum(client.assign("exp", "u1").enrolled for _ in range(4000))
    assert 830 < served < 1170  # six standard deviations
    assert random.getstate() == state
    assert [event["warm_up"] for event in delivered()] == [True]


def test_a_sticky_store_keeps_variants_when_the_weights_change(offline):
    store = CacheStore({})
    before, _ = offline(configured(sticky=True), sticky=store)
    after, _ = offline(configured(Served("running", weights={"a": 1, "b": 99})), sticky=store)
    restarted, _ = offline(configured(Served("running", 2, "new")), sticky=store)
    first = [before.assign("exp", unit).variant for unit in UNITS]
    assert [after.assign("exp", unit).variant for unit in UNITS] == first
    assert sum(after.assign("exp", n).variant == "b" for n in range(300)) > 285
    assert {restarted.assign("exp", unit).reason for unit in UNITS} == {"assigned"}


@pytest.mark.parametrize("config", [configured(sticky=True), configured(Served("running", weights={"a": 1, "b": 9}))])
def test_without_a_store_changing_weights_enrol_nobody(offline, config):
    client, delivered = offline(config)
    assert {client.assign("exp", unit).reason for unit in UNITS} == {"no_sticky_store"}
    assert delivered() == []


def test_a_variant_survives_sign_in(offline):
    client, delivered = offline(configured())
    cache = CacheStore({})
    for unit in UNITS:
        session = SessionStore({})
        first = client.assign("exp", unit, sticky=session).variant
        assert client.assign("exp", unit, sticky=cache).variant == first
        client.link(unit, f"account-{unit}", sticky=cache)
        assert {client.assign("exp", f"account-{unit}", sticky=store).variant for store in (session, cache)} == {first}
    link = next(event for event in delivered() if event["type"] == "link")
    assert (link["unit"], link["alias"]) == ("account-u0", "u0")


def test_an_account_keeps_its_own_variant(offline):
    client, _ = offline(configured(), sticky=CacheStore({}))
    own = client.assign("exp", "account").variant
    for unit in UNITS[:20]:
        client.assign("exp", unit)
        client.link(unit, "account")
        assert client.assign("exp", "account").variant == own


def test_a_broken_store_gives_the_control(offline):
    client, delivered = offline(configured(), sticky=CacheStore(None))
    answer = client.assign("exp", "u1")
    assert (answer.variant, answer.reason, delivered()) == ("a", "error", [])
