"""The provider, through the official OpenFeature SDK."""

import pytest
from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode
from openfeature.track import TrackingEventDetails

from sdk.support import AB, config_of
from twyman_sdk.openfeature import TwymanProvider

PARAMS = {"a": {"size": 1, "ratio": 1, "bold": False}, "b": {"size": 2, "ratio": 0.5, "bold": True}}
SPEC = {
    "experiments": {"exp": AB | {"params": PARAMS, "overrides": {"qa": "b"}}, "teams": AB | {"unit": "account"}},
    "flags": {"dark.mode": {"targeting": {"plan": "pro"}}, "old": {"enabled": False}},
}


@pytest.fixture
def provided(offline):
    client, delivered = offline(config_of(SPEC))
    api.set_provider_and_wait(TwymanProvider(client))
    yield api.get_client(), client, delivered
    api.shutdown()


def test_an_experiment_gives_its_variant_and_is_exposed_once(provided):
    features, client, delivered = provided
    details = features.get_string_details("exp", "none", EvaluationContext("u1", {"country": "US"}))
    features.get_integer_value("exp.size", 0, EvaluationContext("u1"))
    assert (details.value, details.reason) == (client.assign("exp", "u1", expose=False).variant, "SPLIT")
    assert [(event["variant"], event["attributes"]) for event in delivered()] == [(details.variant, {"country": "US"})]


def test_parameters_and_flags_are_typed(provided):
    features, tester = provided[0], EvaluationContext("qa", {"plan": "pro"})
    assert features.get_object_value("exp", {}, tester) == PARAMS["b"]
    assert features.get_integer_value("exp.size", 0, tester) == 2
    assert features.get_float_value("exp.size", 0.0, tester) == 2
    assert features.get_float_value("exp.ratio", 0.0, tester) == 0.5
    assert features.get_boolean_value("exp.bold", False, tester) is True
    assert features.get_boolean_value("dark.mode", False, tester) is True
    assert features.get_boolean_value("dark.mode", True) is False
    assert features.get_boolean_details("old", True, tester).reason == "DISABLED"


@pytest.mark.parametrize(
    ("key", "unit", "code"),
    [
        ("exp", "u1", ErrorCode.TYPE_MISMATCH),
        ("exp.bold", "u1", ErrorCode.TYPE_MISMATCH),
        ("exp.nothing", "u1", ErrorCode.FLAG_NOT_FOUND),
        ("nothing", "u1", ErrorCode.FLAG_NOT_FOUND),
        ("exp.size", None, ErrorCode.TARGETING_KEY_MISSING),
    ],
)
def test_a_caller_that_gets_its_default_is_not_exposed(provided, key, unit, code):
    features, _, delivered = provided
    details = features.get_integer_details(key, 7, EvaluationContext(unit))
    assert (details.value, details.error_code, delivered()) == (7, code, [])


def test_tracking_carries_the_ids_that_experiments_randomise(provided):
    features, _, delivered = provided
    context = EvaluationContext("u1", {"account_id": "a1", "email": "kim@example.org"})
    features.track("purchase", context, TrackingEventDetails(12.5, {"plan": "pro"}))
    [event] = delivered()
    assert (event["event"], event["unit"], event["value"]) == ("purchase", "u1", 12.5)
    assert event["properties"] == {"account_id": "a1", "plan": "pro"}
