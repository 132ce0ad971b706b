"""Who an experiment or a flag is for. Every short form becomes `{attribute: {operator: operand}}`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from twyman.errors import quoted, suggest
from twyman.spec.literals import TRUTHS
from twyman.spec.values import Name
from twyman_sdk.conditions import NUMBER_OPERATORS, OPERATORS, TEXT_OPERATORS, as_number, as_text, as_version

_SCALAR = {"type": ["string", "integer", "boolean"]}
_TEXTS = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}
_OPERANDS = {name: _TEXTS if name in TEXT_OPERATORS else {"type": ["string", "number"]} for name in OPERATORS}
_FORMS = {"anyOf": [_TEXTS, {"type": "object", "properties": _OPERANDS, "additionalProperties": False}]}


def parse_tests(value: object) -> dict[str, Any]:
    """What one attribute must meet. A value or a list alone means `in`."""
    tests = value if isinstance(value, Mapping) else {"in": value}
    if not tests:
        raise ValueError("this tests nothing. Give a value, a list, or an operator such as {not_in: [FR]}")
    return {operator: _operand(operator, operand) for operator, operand in tests.items()}


def _operand(operator: object, operand: object) -> object:
    if operator not in OPERATORS:
        raise ValueError(f"{quoted(operator)} is not an operator. {suggest(str(operator), OPERATORS)}")
    if operator in TEXT_OPERATORS:
        texts = [_text(item) for item in (operand if isinstance(operand, list | tuple) else [operand])]
        if not texts:
            raise ValueError(f"the list of `{operator}` is empty. Give it a value, or remove it")
        return list(dict.fromkeys([*texts, *(text.lower() for text in texts if text in TRUTHS)]))
    if operator in NUMBER_OPERATORS:
        if (number := as_number(operand)) is None:
            raise ValueError(f"{quoted(operand)} is not a number such as 12.5. For versions, use `version_{operator}`")
        return number
    if as_version(text := str(operand)) is None:
        raise ValueError(f'{quoted(text)} is not a version. Write one like "2.10" or "3.0.0-beta.1"')
    return text


def _text(value: object) -> str:
    if isinstance(value, float):
        raise ValueError(f"{value} is a fraction. Compare it with `at_least` and `at_most`, or quote it if it is text")
    if (text := as_text(value)) is None:
        raise ValueError("a value here is empty, or is not text, a whole number, true or false. Correct or remove it")
    return text


Targeting = dict[Name, Annotated[dict[str, Any], BeforeValidator(parse_tests), WithJsonSchema(_FORMS)]]
