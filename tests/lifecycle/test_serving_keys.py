"""Mistakes in the serving keys, and `twyman config`."""

import json
import re

import pytest
from typer.testing import CliRunner

from sdk.support import AB
from twyman.cli import app
from twyman.errors import InputError
from twyman.service import documents
from twyman.spec.load import from_mapping, load
from twyman_sdk.rules import Rules


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"targeting": {"country": {"notin": ["FR"]}}},
            "targeting.country: 'notin' is not an operator. Did you mean 'not_in'",
        ),
        ({"targeting": {"country": []}}, "is empty"),
        ({"targeting": {"country": {}}}, "tests nothing"),
        ({"targeting": {"country": [None]}}, "is not text"),
        ({"targeting": {"score": [2.1]}}, "2.1 is a fraction"),
        ({"targeting": {"app": {"version_at_least": "new"}}}, "is not a version"),
        ({"targeting": {"app": {"at_least": "2.1.0"}}}, "use `version_at_least`"),
        ({"traffic": "120%"}, "at most 100%"),
        ({"traffic": "0.001%"}, "at least 0.01%"),
        ({"salt": "a:b"}, "cannot be a salt"),
        ({"salt": "other"}, "'other' has this salt too"),
        ({"unit": "Big Team"}, "not a kind of unit"),
        ({"overrides": {"qa": "c"}}, "overrides.qa: there is no variant 'c'"),
        ({"params": {"c": {}}}, "there is no variant 'c'"),
        ({"params": {"b": {"size": 1}}}, "params.b.size: the control has no such parameter"),
        ({"params": {"a": {"size": 1}, "b": {"size": "big"}}}, "this is text, but the control's is a number"),
        ({"params": {"a": {"size": None}}}, "has no value"),
        ({"params": {"a": {"size": float("nan")}}}, "a finite number"),
        ({"ramp": [{"share": "50%"}, {"share": "10%"}]}, "ramp[1].share: this is less than the step before"),
        ({"ramp": [{"share": "1%"}, {"requests": "1%"}, {}]}, "Move it before"),
        ({"ramp": [{"targeting": {"staff": True}}]}, "the last step is a warm-up"),
        ({"ramp": [{"hold": "soon"}]}, "ramp[0].hold: 'soon' is not a duration"),
        ({"holdout": "othre"}, "Did you mean 'other'"),
        ({"holdout": "exp"}, "do not nest"),
        ({"holdout": "other", "unit": "device"}, "Give both one `unit`"),
        ({"layer": "x", "unit": "device"}, "could not exclude each other"),
    ],
)
def test_a_mistake_in_an_experiment(keys, words):
    with pytest.raises(InputError, match=re.escape(words)):
        from_mapping({"experiments": {"other": AB | {"layer": "x"}, "exp": AB | keys}})


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"exp": {}}, "an experiment has this key too"),
        ({"a/b": {}}, "holds only letters"),
        ({"new": {"value": 5}}, "flags.new.value: this is a number, but the flag's `default` is true or false"),
        ({"new": {"rules": [{"value": "x"}]}}, "flags.new.rules[0].value"),
        ({"new": {"shaer": "1%"}}, "Did you mean 'share'"),
    ],
)
def test_a_mistake_in_a_flag(flags, words):
    with pytest.raises(InputError, match=re.escape(words)):
        from_mapping({"experiments": {"exp": AB}, "flags": flags})


def test_values_mean_what_they_look_like(tmp_path):
    (tmp_path / "twyman.yaml").write_text("""
        experiments:
          exp:
            variants: {a: 1, b: 1}
            control: a
            targeting: {app: {version_at_least: 2.10, version_below: 3.1}, staff: True}
            params: {a: {prices: [9.90], rate: 0.00001, bold: False, code: 007, release: "2.1"}}
    """)
    experiment = load(tmp_path / "twyman.yaml").project.experiments["exp"]
    assert experiment.params["a"] == {"prices": [9.9], "rate": 1e-5, "bold": False, "code": "007", "release": "2.1"}
    assert experiment.targeting["app"] == {"version_at_least": "2.10", "version_below": "3.1"}
    assert "true" in experiment.targeting["staff"]["in"]


def test_quotes_keep_text_and_names_keep_their_spelling_on_a_server_too():
    text = """
        experiments:
          exp:
            variants: {007: 1, 1.10: 1}
            control: &release 1.10
            params: {1.10: {text: ["2.10", 'True', !!str 9.90, 007], typed: {x: [*release, TRUE, 1e-05]}}}
            overrides: {2.50: *release}
        flags:
          text: {value: "2.10", default: "1.0", rules: [{value: "False"}]}
          price: {value: 2.10, default: 1.50, rules: [{value: 9.90}]}
    """
    spec = documents.read(text, "twyman.yaml")
    for project in (spec.project, documents.validated(documents.copied(spec.document)).project):
        exp = project.experiments["exp"]
        assert (list(exp.variants), exp.control, exp.overrides) == (["007", "1.10"], "1.10", {"2.50": "1.10"})
        assert exp.params["1.10"] == {"text": ["2.10", "True", "9.90", "007"], "typed": {"x": [1.1, True, 1e-5]}}
        values = [(flag.value, flag.default, flag.rules[0].value) for flag in project.flags.values()]
        assert values == [("2.10", "1.0", "False"), (2.1, 1.5, 9.9)]


@pytest.fixture
def command(tmp_path):
    def run(experiments, *options):
        (tmp_path / "twyman.yaml").write_text(json.dumps({"experiments": experiments}))
        return CliRunner().invoke(app, ["config", str(tmp_path / "twyman.yaml"), *options], catch_exceptions=False)

    return run


def test_every_experiment_is_at_full_traffic(command):
    keys = {"start": "2020-01-01", "end": "2020-02-01", "ramp": [{"share": "1%", "hold": "15m"}, {"share": "100%"}]}
    rules = Rules(json.loads(command({"new checkout: 2": AB | keys}).stdout))
    assert all(rules.evaluate("new checkout: 2", unit).enrolled for unit in range(200))


def test_a_winner_and_a_stop(command):
    rules = Rules(json.loads(command({"p": AB, "q": AB}, "--ship", "p=b", "--stop", "q").stdout))
    assert [(each.variant, each.reason) for each in (rules.evaluate(key, "u1") for key in "pq")] == [
        ("b", "shipped"),
        ("a", "stopped"),
    ]
    for options in (("--ship", "p"), ("--stop", "z"), ("--previous", "missing.json")):
        with pytest.raises(InputError, match=options[0]):
            command({"p": AB}, *options)


def test_layers_keep_their_ranges(command, tmp_path):
    def ranges(result):
        return {key: entry["layer"]["ranges"] for key, entry in json.loads(result.stdout)["experiments"].items()}

    def taking(**shares):
        return {key: AB | {"layer": "x", "traffic": f"{share}%"} for key, share in shares.items()}

    first = command(taking(q=30, p=30))
    assert ranges(first) == {"q": [[0, 3000]], "p": [[3000, 6000]]}
    (tmp_path / "old.json").write_text(first.stdout)
    second = command(taking(r=50, p=30), "--previous", str(tmp_path / "old.json"))
    assert ranges(second) == {"r": [[0, 3000], [6000, 8000]], "p": [[3000, 6000]]}
    with pytest.raises(InputError, match="has no room for 60%"):
        command(taking(p=60, q=60))


def test_it_says_what_would_surprise(command):
    phases = [{"start": "2020-01-01", "weights": {"a": 90, "b": 10}}]
    result = command({"p": AB | {"phases": phases}, "q": AB | {"targeting": {"user_id": "qa"}}}, "--public")
    assert "sticky store" in result.stderr
    assert "Browsers get the default of q, since its rule on user_id names people" in result.stderr
    assert json.loads(result.stdout)["experiments"]["p"]["variants"][0]["end"] == 9000
