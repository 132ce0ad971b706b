"""What a user can say about a table, on the command line or in Python."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError

from twyman.errors import InputError
from twyman.scorecard import Goal
from twyman.spec.experiment import MAX_SEGMENTS, Questions
from twyman.spec.explain import explain
from twyman.spec.problem import KeyPath
from twyman.spec.project import Spelling
from twyman.spec.values import Name, Weight, fold, lowered

_OPTIONS = {"diagnostics": "metrics"}  # keys of a spec that a table's options call something else
_PAIRED = ("weights", "goals", "guardrails")


def _pairs(value: object) -> object:
    """`a=1,b=2` as a mapping. A name alone maps to None."""
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        return value
    halves = [item.rpartition("=") if "=" in item else (item, "", None) for item in value]
    return {name.strip(): setting for name, _, setting in halves}


class TableOptions(Questions, Spelling):
    variant: Name | None = None
    control: Name | None = None
    unit: Name | None = None
    cluster: Name | None = None
    weights: dict[Name, Weight] = Field({})
    goals: dict[Name, Annotated[Goal, BeforeValidator(lowered)]] = Field({})
    empty: Literal["zero", "skip"] | None = None


def table_options(given: Mapping[str, object]) -> TableOptions:
    keys = {option: key for key, option in _OPTIONS.items()}
    data = {keys.get(name, name): _pairs(value) if name in _PAIRED else value for name, value in given.items()}
    try:
        options = TableOptions.model_validate(data)
    except ValidationError as error:
        problems = explain(error, TableOptions)
        raise InputError("\n".join(f"{_flag(each.key_path)}: {each.message}" for each in problems)) from None
    if len({fold(name) for name in options.weights}) < len(options.weights) or 0 in options.weights.values():
        raise InputError("--weights: name each variant once, with a weight above zero, as in A=90,B=10.")
    if len(options.segments) > MAX_SEGMENTS:
        raise InputError(f"--segments: the limit is {MAX_SEGMENTS} columns. Name fewer.")
    return options


def _flag(path: KeyPath) -> str:
    key = str(path[0])
    entry = [str(step) for step in path[1:] if key in _PAIRED]
    return " ".join([f"--{_OPTIONS.get(key, key).replace('_', '-')}", *entry])
