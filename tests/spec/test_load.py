"""What a valid spec means, however it is written."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from twyman.errors import InputError
from twyman.spec.load import from_mapping, load

TWO_ARMS = {"variants": {"a": 1, "b": 1}, "control": "a"}


def test_the_example_is_read():
    path = Path(__file__).with_name("example.yaml")
    spec = load(path)
    key, experiment = spec.experiment(None)
    assert (key, spec.folder, spec.project.timezone) == ("new-checkout", path.parent, "Europe/Paris")
    assert experiment.weights == [[50, 50], [90, 10]]
    assert experiment.phases[0].start == datetime(2026, 3, 5, 9, 30, tzinfo=UTC)
    assert (experiment.guardrails, experiment.mde) == ({"load_time": 0.02}, 0.02)
    revenue = spec.project.metrics["revenue"]
    assert (revenue.where, revenue.window, revenue.cap) == ("event = 'purchase'", timedelta(days=7), 500)


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "markers": lambda text: f"%YAML 1.2\n---\n{text}...\n",
    "trailing-marker": lambda text: f"{text}---\n",
    "capitals": lambda text: text.replace("kind: sum", "kind: SUM").replace("decrease", "Decrease"),
    "json": lambda text: json.dumps(YAML(typ="safe").load(text), default=str, indent="\t"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_another_way_of_saving_gives_the_same_spec(loaded, example, way):
    assert loaded(SAVED_AS[way](example)).project == loaded(example).project


@pytest.mark.parametrize(
    "name",
    ["on", "NO", "007", "1.10", "1.5", "0", "-0", "1e3", "0x1F", "1_000", "True", "false", "2026-03-02", "12:30"],
)
def test_a_name_keeps_its_spelling(loaded, name):
    spec = loaded(f"experiments:\n  {name}:\n    variants: {{{name}: 1.50, b: 1e2}}\n    control: {name}")
    key, experiment = spec.experiment(None)
    assert (key, experiment.control, experiment.variants) == (name, name, {name: 1.5, "b": 100})


def test_json_escapes_make_whole_characters(loaded):
    assert loaded(json.dumps({"experiments": {"🛒 é": TWO_ARMS}})).experiment(None)[0] == "🛒 é"


def test_anchors_and_merge_keys(loaded):
    spec = loaded("""
        x-purchases: &purchases {kind: count, where: "event = 'purchase'", window: 7d}
        x-weekly: &short {window: 1d, goal: decrease}
        sources: {events: {path: events.csv}}
        metrics:
          orders: *purchases
          revenue: {kind: sum, <<: [*purchases, *short], value: amount}
        experiments: {test: {variants: {a: 1, b: 1}, control: a}}
    """)
    orders, revenue = spec.project.metrics.values()
    assert (orders.kind, revenue.kind, revenue.where, revenue.goal) == ("count", "sum", orders.where, "decrease")
    assert revenue.window == timedelta(days=7)


def test_an_empty_section_is_an_absent_one(loaded):
    plan = "experiments:\n  test:\n    variants: {a: 1, b: 1}\n    control: a\n"
    empty = f"timezone:\nexposures:\nsources:\nmetrics:\n  # none yet\n{plan}    oec:\n    guardrails:\n    phases:\n"
    assert loaded(empty).project == loaded(plan).project


def test_a_metric_may_be_both_an_oec_and_a_guardrail(loaded, edited):
    _, experiment = loaded(edited("{load_time: 2%}", "{revenue: 1%}")).experiment(None)
    assert (experiment.roles["revenue"], experiment.guardrails) == ("oec", {"revenue": 0.01})


@pytest.mark.parametrize(
    ("key_path", "place"),
    [
        (["metrics", "revenue", "where"], "line 17, metrics.revenue.where"),
        (["metrics", "revenue", "delay"], "line 14, metrics.revenue.delay"),
        (["experiments", "new-checkout", "diagnostics", 1], "line 42, experiments.new-checkout.diagnostics[1]"),
        (["timezone", "deeper"], "line 1, timezone.deeper"),
        (["absent"], "absent"),
    ],
)
def test_a_later_error_names_the_key_or_its_nearest_parent(loaded, example, key_path, place):
    assert str(loaded(example).error(key_path, "Wrong.")) == f"twyman.yaml, {place}: Wrong."


def test_a_mapping_has_keys_but_no_lines():
    assert from_mapping({"experiments": {"test": TWO_ARMS}}, Path("data")).folder == Path("data")
    with pytest.raises(InputError, match=r"^spec, experiments.test.control: there is no variant 'c'"):
        from_mapping({"experiments": {"test": TWO_ARMS | {"control": "c"}}})


def test_choosing_among_experiments():
    spec = from_mapping({"experiments": {"search": TWO_ARMS, "checkout": TWO_ARMS | {"control": "b"}}})
    assert spec.experiment("checkout")[1].control == "b"
    with pytest.raises(InputError, match=r"--experiment.*'search', 'checkout'"):
        spec.experiment(None)
    with pytest.raises(InputError, match=r"--experiment.*Did you mean 'checkout'"):
        spec.experiment("chekout")


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match=r"cannot be read.*twyman init"):
        load(tmp_path / name)
