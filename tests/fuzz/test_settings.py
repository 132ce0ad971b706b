"""What people write: specs, their small values, options, expressions and the operator's settings."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from fuzz.damage import TEXTS, as_bytes, as_json, cases, damaged, odd, scrambled, survives
from fuzz.samples import ATTRIBUTES, EXPERIMENTS, LOGS, METRICS, OPERATOR, TARGETING, spec_of
from twyman.api.sdk_config import sdk_config
from twyman.engines.limits import parse_size
from twyman.service import operator
from twyman.spec import values
from twyman.spec.document import parse
from twyman.spec.experiment import Experiment
from twyman.spec.load import from_mapping, validated
from twyman.spec.table import SummaryOptions, TableOptions, summary_options, table_options
from twyman.spec.targeting import parse_tests
from twyman_sdk import Client
from twyman_sdk.rules import Rules

YAML = (Path(__file__).parents[1] / "spec/example.yaml").read_bytes()
KEYS = [*Experiment.model_fields, "kind", "cells", "by", "where", "path", "query", "twin", "parent"]


def configured(raw):
    """A spec that is accepted gives a configuration that an SDK can read."""
    config, _ = sdk_config(validated(parse(raw, "twyman.yaml"), Path(), "twyman.yaml"), public=False)
    assert not Rules(json.loads(json.dumps(config, allow_nan=False))).problems
    return config


def test_scrambled_yaml():
    assert configured(YAML)
    for random in cases(40):
        survives(configured, scrambled(random, YAML))


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda each: each.get("design", {}).get("kind", "ab"))
def test_a_damaged_experiment(experiment):
    metrics = {name: METRICS[name] for name in ("bought", "orders")}

    def read(keys):
        return configured(as_json({"sources": {"events": {}}, "metrics": metrics, "experiments": {"checkout": keys}}))

    assert read(experiment)
    for random in cases(20):
        survives(read, damaged(random, experiment, KEYS))


def test_a_damaged_spec_from_python():
    def read(document):
        return sdk_config(from_mapping(document), public=True)

    good = spec_of(EXPERIMENTS[0] | {"template": "mine"}, **LOGS)
    assert read(good)
    for random in cases(60):
        survives(read, damaged(random, good, KEYS))


@pytest.mark.parametrize(
    ("read", "good"),
    [
        (values.parse_duration, "14.5 days"),
        (values.parse_share, "2.5%"),
        (values.parse_lift, "-0.02"),
        (lambda text: values.in_zone(values.parse_moment(text), "Asia/Tokyo"), "2026-03-02T09:00:00+01:00"),
        (parse_size, "1.5GB"),
        (lambda operand: parse_tests({"version_at_least": operand}), "3.0.0-beta.1"),
        (lambda operand: parse_tests({"at_least": operand}), "12.5"),
        (parse_tests, "US"),
    ],
)
def test_a_small_value_is_read_or_gets_our_own_words(read, good):
    def worded(given):
        try:
            read(given)
        except ValueError as error:  # pydantic gives it a place
            assert ". " in str(error) and "digits" not in str(error)

    assert read(good)
    for random in cases(200):
        survives(worded, odd(random, good))
        survives(worded, scrambled(random, good.encode(), list(map(as_bytes, TEXTS))).decode(errors="replace"))


@pytest.mark.parametrize(("read", "model"), [(table_options, TableOptions), (summary_options, SummaryOptions)])
def test_damaged_options(read, model):
    good = {"weights": "A=90,B=10", "guardrails": "speed=2%,errors", "goals": {"speed": "decrease"}, "oec": ["x"]}
    assert read(good)
    for random in cases(300):
        survives(read, damaged(random, good, list(model.model_fields)))
        survives(read, {name: scrambled(random, b"A=90,B=10%").decode(errors="surrogateescape") for name in good})


def test_damaged_settings_of_the_operator(tmp_path):
    def read(raw):
        (tmp_path / "operator.yaml").write_bytes(raw)
        return operator.load(tmp_path)

    assert read(as_json(OPERATOR))
    for random in cases(25):
        survives(read, as_json(damaged(random, OPERATOR)))
        survives(read, scrambled(random, as_json(OPERATOR)))


@pytest.mark.parametrize("experiment", [EXPERIMENTS[0], *EXPERIMENTS[3:7]])
def test_the_sdk_answers_whatever_its_configuration(experiment, caplog):
    good = configured(as_json(spec_of(experiment | {"targeting": TARGETING}, sources={"events": {}})))

    def answers(config):
        with suppress(ValueError):  # the one way to refuse a whole configuration
            rules = Rules(config)
            assert rules.script
            assert all(rules.explain(key, "u1", ATTRIBUTES) for key in rules.keys)
        with Client(config=config, sink=list) as client:
            reasons = {client.assign(key, "u1", ATTRIBUTES).reason for key in ("checkout", "dark")}
        assert all(reasons) and "error" not in reasons
        return reasons

    assert "unknown_key" not in answers(good)
    for random in cases(60):
        survives(answers, damaged(random, good))
