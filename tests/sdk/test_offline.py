"""From a spec, through `twyman config` and `twyman explain`, with no server."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from sdk.support import AB
from twyman.cli import app
from twyman_sdk import Client

PHASED = AB | {"start": "2020-01-01", "phases": [{"start": "2020-01-05", "weights": {"a": 90, "b": 10}}]}


@pytest.fixture
def command(tmp_path, monkeypatch):
    def run(experiment, *arguments, **sections):
        (tmp_path / "twyman.yaml").write_text(json.dumps({"experiments": {"e": experiment}} | sections))
        return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    monkeypatch.chdir(tmp_path)
    return run


def test_a_servers_spec_needs_no_sources(command):
    plan, metrics = AB | {"oec": "orders", "targeting": {"age": {"above": 20}}}, {"orders": {"kind": "count"}}
    with Client(config=command(plan, "config", metrics=metrics), sink=len) as client:
        variant = client.assign("e", "u1", {"age": 30}).variant
    [found] = command(plan, "explain", "u1", "age=30", "--spec", "twyman.yaml", "--json", metrics=metrics)
    assert (found["variant"], found["enrolled"]) == (variant, True)


@pytest.mark.parametrize("end", [{}, {"end": "2199-01-01"}])
def test_weights_that_can_still_change_need_a_store(command, end):
    with Client(config=command(PHASED | end, "config"), sink=len) as client:
        assert client.assign("e", "u1").reason == "no_sticky_store"


def test_past_its_end_the_last_weights_need_no_store(command):
    with Client(config=command(PHASED | {"end": "2020-01-15"}, "config"), sink=len) as client:
        found = Counter((each.variant, each.enrolled) for each in (client.assign("e", unit) for unit in range(2000)))
    assert found["a", True] + found["b", True] == 2000 and 150 < found["b", True] < 250
