"""From a spec and its state to what units get."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sdk.support import AB, RUNNING, config_of, configured, with_exposures
from twyman.lifecycle.layers import resize
from twyman.lifecycle.served import Served
from twyman_sdk.rules import Rules

UNITS = range(4000)


def enrolled(config, key="exp", attributes=None, units=UNITS):
    rules = Rules(config)
    return {unit: answer.variant for unit in units if (answer := rules.evaluate(key, unit, attributes)).enrolled}


def is_about(count, share):
    return stats.binomtest(count, len(UNITS), share).pvalue > 1e-3


def test_sequential_ids_split_evenly_and_independently_in_15_experiments():
    config = config_of({"experiments": {f"exp-{n}": AB for n in range(15)}})
    units = range(20_000)
    arms = [np.array(list(enrolled(config, key, units=units).values())) == "b" for key in config["experiments"]]
    splits = [stats.binomtest(int(arm.sum()), len(units)).pvalue for arm in arms]
    pairs = [stats.binomtest(int((one == other).sum()), len(units)).pvalue for one, other in combinations(arms, 2)]
    assert min(splits + pairs) > 0.01 / len(splits + pairs)
    assert stats.kstest(splits + pairs, "uniform").pvalue > 0.01


@pytest.mark.parametrize(("keys", "ranges"), [({}, ()), ({"layer": "x"}, ((2000, 7000),))])
def test_raising_the_share_moves_nobody(keys, ranges):
    before = {}
    for share in (0.1, 0.5, 1):
        now = enrolled(configured(Served("running", share=share, layer_ranges=ranges), traffic="50%", **keys))
        assert before.items() <= now.items()
        assert is_about(len(now), share / 2)
        assert is_about(list(now.values()).count("b"), share / 4)
        before = now


def test_a_restart_shuffles_the_units():
    first, second = (enrolled(configured(Served("running", salt=salt))) for salt in ("one", "two"))
    assert is_about(len(first.items() & second.items()), 0.5)


def test_a_layer_excludes_and_other_layers_are_independent():
    spec = {"experiments": {key: AB | {"layer": layer} for key, layer in {"p": "x", "q": "x", "r": "y"}.items()}}
    halves = {"p": ((0, 5000),), "q": ((5000, 10_000),), "r": ((0, 5000),)}
    config = config_of(spec, {key: replace(RUNNING, layer_ranges=ranges) for key, ranges in halves.items()})
    p, q, r = (set(enrolled(config, key)) for key in "pqr")
    assert (p & q, p | q) == (set(), set(UNITS))
    assert is_about(len(p & r), 0.25)


def test_an_abort_leaves_the_other_arms_as_they_were():
    variants = {"a": 1, "b": 1, "c": 1}
    before, after = (enrolled(configured(replace(RUNNING, aborted=gone), variants=variants)) for gone in ((), ("b",)))
    assert after == {unit: variant for unit, variant in before.items() if variant != "b"}


def test_an_account_shares_one_variant():
    rules = Rules(configured(unit="account"))
    served = [with_exposures(rules, "exp", user, {"account_id": 7}) for user in range(20)]
    assert len({(answer.variant, event["unit"]) for answer, [event] in served}) == 1


def test_a_holdout_of_a_shipped_experiment_exposes_both_of_its_arms():
    holdout = {"variants": {"held": 10, "rest": 90}, "control": "held", "holdout_of": "exp"}
    spec = {"experiments": {"exp": AB, "later": holdout}}
    rules = Rules(config_of(spec, {"exp": Served("shipped", winner="b"), "later": RUNNING}))
    served = [with_exposures(rules, "exp", unit) for unit in UNITS]
    seen = [(answer.variant, event["experiment"], event["variant"]) for answer, [event] in served]
    assert set(seen) == {("a", "later", "held"), ("b", "later", "rest")}
    assert is_about(seen.count(("a", "later", "held")), 0.1)
    assert enrolled(config_of(spec)) == enrolled(configured())


def test_a_holdout_keeps_the_same_units_out_of_everything_while_it_runs():
    spec = {"experiments": {"exp": AB | {"holdout": "year"}, "year": AB}, "flags": {"new": {"holdout": "year"}}}
    config = config_of(spec)
    rest = {unit for unit, variant in enrolled(config, "year").items() if variant == "b"}
    rules = Rules(config)
    assert set(enrolled(config)) == {unit for unit in UNITS if rules.evaluate("new", unit).value} == rest
    assert len(enrolled(config_of(spec, {"exp": RUNNING}))) == len(UNITS)


@pytest.mark.parametrize(
    ("flag", "free", "pro"),
    [
        ({}, 1, 1),
        ({"enabled": False}, 0, 0),
        ({"share": "20%"}, 0.2, 0.2),
        ({"share": 0}, 0, 0),
        ({"targeting": {"plan": "pro"}}, 0, 1),
        ({"rules": [{"targeting": {"plan": "pro"}}]}, 0, 1),
        ({"rules": [{"targeting": {"plan": "pro"}}], "share": "20%"}, 0.2, 1),
        ({"rules": [{"targeting": {"plan": "pro"}, "value": False}], "share": "100%"}, 1, 0),
    ],
)
def test_who_gets_a_flag(flag, free, pro):
    rules = Rules(config_of({"experiments": {"exp": AB}, "flags": {"new": flag}}))
    for plan, share in {"free": free, "pro": pro}.items():
        assert is_about(sum(rules.evaluate("new", unit, {"plan": plan}).value for unit in UNITS), share)


def test_parameters_default_to_the_controls_and_share_a_type():
    rules = Rules(configured(params={"a": {"size": 1, "colour": "red"}, "b": {"size": 1.5}}, overrides={"qa": "b"}))
    assert json.dumps(rules.evaluate("exp", None).params) == '{"size": 1.0, "colour": "red"}'
    assert rules.evaluate("exp", "qa").params == {"size": 1.5, "colour": "red"}


def test_an_explanation_names_the_cause():
    rules = Rules(configured(salt="salt", targeting={"country": {"not_in": "FR"}}))
    assert "bucket 2,743" in rules.explain("exp", "user-1", {"country": "US"})
    assert "country is missing" in rules.explain("exp", "user-1")
    assert "'FR', which fails `not_in`" in rules.explain("exp", "user-1", {"country": "FR"})


@pytest.mark.parametrize(
    ("secret", "keys"),
    [
        ("1717", {"targeting": {"user_id": [1717]}}),
        ("1717", {"targeting": {"user_id": {"not_in": [1717]}}}),
        ("acme", {"targeting": {"accountId": {"not_in": "acme"}}}),
        ("kim@", {"targeting": {"contact": {"not_in": "kim@example.org"}}}),
        ("9912345", {"targeting": {"shop": {"not_in": 9912345}}}),
        ("gold", {"targeting": {"badge": {"not_in": "gold"}}}),
    ],
)
def test_browsers_learn_no_ids_and_enrol_nobody_wrongly(secret, keys):
    experiments = {"exp": AB | keys, "member": AB | {"holdout": "exp"}, "open": AB | {"targeting": {"country": "US"}}}
    flags = {"new": {"rules": [{"targeting": keys.get("targeting", {})}]}}
    spec = {"experiments": experiments, "flags": flags, "private_attributes": ["badge"]}
    full, public = config_of(spec), config_of(spec, public=True)
    assert secret in json.dumps(full)
    assert secret not in json.dumps(public)
    assert {Rules(public).evaluate(key, 1717).reason for key in ("exp", "member")} == {"server_only"}
    assert enrolled(public, "open", {"country": "US"}) == enrolled(full, "open", {"country": "US"}) != {}


def test_browsers_learn_nothing_of_drafts_or_of_variants_that_nobody_gets():
    hidden = {"variants": {"a": 1, "b": 1, "secret": 1}, "overrides": {"secret-tester": "b"}, "holdout": "secret-draft"}
    spec = {"experiments": {"secret-draft": AB, "won": AB | hidden, "over": AB | hidden}}
    public = config_of(spec, {"won": Served("shipped", winner="b"), "over": Served("stopped")}, public=True)
    assert "secret" not in json.dumps(public)
    assert [Rules(public).evaluate(key, "u1").variant for key in ("won", "over")] == ["b", "a"]


def test_a_tester_changes_nothing_for_browsers():
    def public(**keys):
        return config_of({"experiments": {"exp": AB | keys, "member": AB | {"holdout": "exp"}}}, public=True)

    assert public(overrides={"qa": "b"}) == public()
    assert len(enrolled(public(overrides={"qa": "b"}))) == len(UNITS)


def buckets(ranges):
    return {bucket for first, end in ranges for bucket in range(first, end)}


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("pqrs"), st.integers(0, 6000)), max_size=10))
def test_a_layer_is_shared_out_exactly(changes):
    held = {}
    for key, size in changes:
        own, others = held.get(key, ()), [ranges for other, ranges in held.items() if other != key]
        taken = set().union(*map(buckets, others))
        ranges = resize(own, others, size / 10_000)
        assert (ranges is None) == (len(taken) + size > 10_000)
        if ranges is not None:
            assert (len(buckets(ranges)), buckets(ranges) & taken) == (size, set())
            assert len(buckets(ranges) & buckets(own)) == min(size, len(buckets(own)))
            held[key] = ranges
