"""The answers that every SDK must give. They also keep a new release from moving anyone."""

import json
from pathlib import Path

import pytest

from sdk.support import with_exposures
from twyman_sdk.assignment import REASONS
from twyman_sdk.conditions import OPERATORS, Targeting
from twyman_sdk.hashing import bucket
from twyman_sdk.privacy import is_personal
from twyman_sdk.rules import Rules

FILE = Path(__file__).parents[2] / "sdk" / "vectors.json"
VECTORS = json.loads(FILE.read_text())


class Store(dict):
    def get(self, unit, run):
        return super().get(run)

    def set(self, unit, run, variant):
        self[run] = variant


def test_buckets():
    for each in VECTORS["buckets"]:
        assert bucket(each["salt"], each["unit"]) == each["bucket"], each


def test_conditions():
    for each in VECTORS["conditions"]:
        targeting = Targeting([{"attribute": "x", "operator": each["operator"], "value": each["value"]}])
        attributes = {"x": each["attribute"]} if "attribute" in each else {}
        assert (targeting.unmet("u1", attributes) is None) == each["met"], each


def test_personal_attributes():
    assert {name: is_personal(name) for name in VECTORS["personal"]} == VECTORS["personal"]


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_cases(case):
    rules = Rules(VECTORS["config"], draw=lambda: case["draw"], clock=lambda: case.get("time", 0))
    store = Store(case["store"]) if "store" in case else None
    answer, events = with_exposures(rules, case["key"], case["unit"], case.get("attributes"), store)
    found = {name: getattr(answer, name) for name in ("variant", "enrolled", "reason", "value", "params")}
    found["exposures"] = [{k: v for k, v in event.items() if k not in ("type", "id", "time")} for event in events]
    found |= {"until": answer.until} if answer.until else {}
    assert found | ({} if store is None else {"store": store}) == case["expect"]


def test_every_operator_and_reason_has_a_vector():
    assert {each["operator"] for each in VECTORS["conditions"]} == set(OPERATORS)
    assert {case["expect"]["reason"] for case in VECTORS["cases"]} == set(REASONS) - {"no_config", "error"}
