"""The manual's examples work, and its tables are whole."""

import inspect
import json
import re
from pathlib import Path

from twyman.spec.load import load
from twyman_sdk import Client
from twyman_sdk.assignment import REASONS
from twyman_sdk.conditions import OPERATORS
from twyman_sdk.rules import Rules

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "assignment.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_examples_load(tmp_path):
    (tmp_path / "twyman.yaml").write_text(example("yaml"))
    assert list(load(tmp_path / "twyman.yaml").project.flags) == ["dark-mode"]
    rules = Rules(json.loads(example("json")))
    assert (rules.keys, rules.problems) == (["dark-mode", "new-checkout"], {})


def test_every_operator_reason_and_argument_is_named():
    assert {*OPERATORS, *REASONS} <= set(re.findall(r"`(\w+)`", PAGE))
    named = re.findall(r"`(\w+)`", (DOCS / "python-sdk.md").read_text(encoding="utf-8"))
    assert set(inspect.signature(Client).parameters) <= set(named)
