"""Clusters, pairs and switchbacks, from a spec to a client's exposures."""

import json

import pytest

from sdk.support import AB, config_of, configured
from spec.test_groups import DRAWN, HASHED, NETWORK, PAIRS, THREE
from twyman.api.sdk_config import sdk_config
from twyman.lifecycle.served import Served
from twyman.spec.load import from_mapping
from twyman_sdk import Client
from twyman_sdk.hashing import HASH_VERSION
from twyman_sdk.outbox import Refused
from twyman_sdk.rules import Rules
from twyman_sdk.sticky import CacheStore

HOURLY = {"kind": "switchback", "block": "1h"}


def answers(rules, city, key="exp", units=40):
    return {(each.variant, each.enrolled) for n in range(units) if (each := rules.evaluate(key, n, {"city": city}))}


def test_a_cluster_enters_whole_and_stays_as_the_share_rises():
    few, more = (Rules(configured(Served("running", share=share), design=HASHED)) for share in (0.3, 0.8))
    found = [(answers(few, city, units=10), answers(more, city, units=10)) for city in range(300)]
    assert all(len(first) == len(second) == 1 for first, second in found)
    enrolled = [first == second for first, second in found if first != {("a", False)}]
    assert all(enrolled) and 60 < len(enrolled) < 120


def test_experiments_in_a_layer_share_no_cluster():
    spec = {"experiments": {key: AB | {"design": HASHED, "layer": "l", "traffic": "50%"} for key in "xy"}}
    rules = Rules(sdk_config(from_mapping(spec), public=False)[0])
    for city in range(50):
        assert sum(rules.evaluate(key, key, {"city": city}).enrolled for key in "xy") == 1


def test_lists_follow_the_control_and_not_the_order_of_the_variants():
    rules = Rules(configured(design=PAIRS, control="b"))
    assert [answers(rules, city) for city in ("a0", "b0", "c0")] == [{("b", True)}, {("a", True)}, {("b", False)}]
    assert answers(Rules(configured(design=NETWORK)), "t") == {("a", True), ("b", True)}


def test_dropping_a_variant_moves_no_other_cluster():
    phases = [{"start": "2026-01-02", "weights": {"a": 1, "c": 1}}]
    before, after = (
        Rules(sdk_config(from_mapping({"experiments": {"exp": AB | THREE | keys}}), public=False)[0])
        for keys in ({"design": HASHED}, {"design": HASHED, "phases": phases, "end": "2026-01-09"})
    )
    for city in range(50):
        old = answers(before, city, units=1)
        assert answers(after, city, units=1) == ({("a", False)} if old == {("b", True)} else old)


def test_a_switchback_exposes_once_in_each_block_and_keeps_no_variant():
    now, events, stored = [0], [], {}
    options = {"sink": events.extend, "sticky": CacheStore(stored), "clock": lambda: now[0]}
    with Client(config=configured(design=HOURLY | {"by": "hub_id"}), **options) as client:
        got = {}
        for now[0] in range(0, 20 * 3600, 1800):
            answer = client.assign("exp", "u1", {"hub_id": 7, "email": "kim@example.org"})
            assert got.setdefault(answer.until - 3600, answer.variant) == answer.variant
        client.assign("exp", "u1", {"hub_id": 8})
    assert [(each["time"], each["variant"]) for each in events[:-1]] == list(got.items())
    assert [each["attributes"] for each in events] == [{"hub_id": "7"}] * 20 + [{"hub_id": "8"}]
    assert set(got.values()) == {"a", "b"} and not stored


def test_a_lost_exposure_is_logged_again():
    batches = []

    def sink(events):
        batches.append(events)
        if len(batches) == 1:
            raise Refused("lost", len(events))

    with Client(config=configured(design=HOURLY), sink=sink, clock=lambda: 5.0) as client:
        for _ in range(3):
            client.assign("exp", "u1")
            client.flush()
    assert sum(event["type"] == "exposure" for batch in batches for event in batch) == 2


@pytest.mark.parametrize("design", [HASHED, DRAWN, NETWORK, PAIRS, HOURLY])
def test_an_sdk_that_knows_only_units_is_turned_away(design):
    assert configured(design=design)["experiments"]["exp"]["hash"] != HASH_VERSION
    assert configured(Served("shipped", winner="b"), design=design)["experiments"]["exp"]["hash"] == HASH_VERSION


@pytest.mark.parametrize(
    ("design", "is_public"),
    [
        (DRAWN, False),
        (NETWORK, False),
        (PAIRS | {"by": "shop_id"}, False),
        (PAIRS, True),
        (HASHED | {"by": "company_id"}, True),
        (HOURLY, True),
    ],
)
def test_browsers_get_no_lists_of_customers(design, is_public):
    spec = {"experiments": {"exp": AB | {"design": design}}}
    config = config_of(spec, public=True)
    answer = Rules(config).evaluate("exp", "u1", {"city": "a0", "company_id": 1})
    assert answer.reason == ("assigned" if is_public else "server_only")
    assert ("groups" in json.dumps(config)) == ("groups" in Rules(config_of(spec)).script) == is_public


def test_explanations():
    network = Rules(configured(design=NETWORK))
    assert "(it needs city, as text or an integer)" in network.explain("exp", "u1")
    assert "not among those that were drawn (city is 'z')" in network.explain("exp", "u1", {"city": "z"})
    assert "one by one; bucket" in network.explain("exp", "u1", {"city": "t"})
    hourly = Rules(configured(design=HOURLY), clock=lambda: 7260)
    assert "block 2, for 3,540 more seconds" in hourly.explain("exp", "u1")
