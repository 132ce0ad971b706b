"""The editors' schema agrees with the loader."""

import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from twyman.spec.schema import json_schema


@pytest.fixture(scope="module")
def complaints():
    validator = Draft202012Validator(json_schema())

    def check(text):
        as_an_editor_reads_it = json.loads(json.dumps(YAML(typ="safe").load(text), default=str))
        return [error.message for error in validator.iter_errors(as_an_editor_reads_it)]

    return check


def test_it_is_a_valid_schema_with_defaults_that_can_be_typed():
    schema = json.loads(json.dumps(json_schema()))
    Draft202012Validator.check_schema(schema)
    assert schema["$defs"]["Experiment"]["properties"]["pre_period"]["default"] == "14d"
    assert '"gt"' not in json.dumps(schema)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("timezone: Europe/Paris", "x-shared: &shared {window: 7d}"),
        ("  path: exposures.csv\n  unit: user_id\n", ""),
        ("{control: 50, treatment: 50}", "{control: 50%, treatment: 49.5, 2: 0.5}"),
        ("cap: 500", "cap: none"),
        ("cap: 500", "cap: false"),
        ("average: units", "cap: false"),
        ("mde: 2%", "mde: 0.02"),
        ("mde: 2%", "pre_period: 0"),
        ("[revenue]", "revenue"),
        ("{load_time: 2%}", "[load_time]"),
        ("{load_time: 2%}", "load_time"),
        ("{load_time: 2%}", "[load_time: 2%, orders]"),
        ("{load_time: 2%}", "{load_time: 2%, orders: }"),
        ("quality: []", "quality:"),
        ("phases: [", "phases: # ["),
    ],
)
def test_what_users_write_is_accepted_by_both(complaints, loaded, edited, old, new):
    assert complaints(edited(old, new)) == []
    assert loaded(edited(old, new)).experiment(None)[0] == "new-checkout"


@pytest.mark.parametrize(("control", "other"), [("0", "1"), ("false", "true"), ("off", "on")])
def test_names_that_look_like_other_things(complaints, control, other):
    assert complaints(f"experiments: {{7: {{variants: {{{control}: 1, {other}: 1}}, control: {control}}}}}") == []


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("timezone:", "timezon:", "timezon"),
        ("unit:", "units:", "units"),
        ("id: event_id", "ids: event_id", "ids"),
        ("window: 7d", "windw: 7d", "windw"),
        ("cap: 500", "q: 0.5", "'q'"),
        ("kind: sum", "kind: summ", "summ"),
        ("    value: amount\n", "", "value"),
        ("goal: decrease", "goal: down", "down"),
        ("oec:", "ocee:", "ocee"),
    ],
)
def test_a_mistake_gives_one_complaint_that_names_it(complaints, edited, old, new, word):
    [complaint] = complaints(edited(old, new))
    assert word in complaint
