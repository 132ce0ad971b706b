"""Targeting as the rows of a form: an attribute, an operator and its values."""

import csv
from collections.abc import Mapping
from typing import Any

from twyman.server.web.forms import Form
from twyman.service.mistakes import FieldError
from twyman.spec.targeting import parse_tests
from twyman_sdk.conditions import OPERATORS, TEXT_OPERATORS

Row = tuple[str, str, str]

_PARTS = ("attribute", "operator", "values")
_WORDS = {"in": "is one of", "not_in": "is none of"}
_SINGULAR = {"in": "is", "not_in": "is not"}
CHOICES = {name: _WORDS.get(name, name.replace("_", " ")) for name in OPERATORS}


def rows_of(targeting: Mapping[str, Any]) -> list[Row]:
    return [
        (attribute, operator, _text(operand))
        for attribute, tests in targeting.items()
        for operator, operand in parse_tests(tests).items()
    ]


def to_fields(targeting: Mapping[str, Any], name: str = "targeting") -> dict[str, list[str]]:
    """For `Form.of`."""
    rows = rows_of(targeting)
    return {f"{name}.{part}": [row[index] for row in rows] for index, part in enumerate(_PARTS)}


def rows_in(form: Form, name: str) -> list[Row]:
    rows = form.rows(name, *_PARTS)
    return [(attribute, operator, values) for attribute, operator, values in rows if attribute or values]


def from_form(form: Form, before: Mapping[str, Any], name: str = "targeting") -> Mapping[str, Any]:
    """Rows that nobody touched stay as they were written."""
    if (rows := rows_in(form, name)) == rows_of(before):
        return before
    targeting: dict[str, dict[str, Any]] = {}
    for attribute, operator, values in rows:
        if not (attribute and values):
            raise FieldError({name: "Each condition needs an attribute and a value. Fill in both, or neither."})
        if operator in targeting.setdefault(attribute, {}):
            raise FieldError({name: f"{attribute} has the same test twice. Put its values in one row, with commas."})
        targeting[attribute][operator] = _values(values, name) if operator in TEXT_OPERATORS else values
    return targeting


def sentence(targeting: Mapping[str, Any]) -> str:
    return " and ".join(
        f"{name} {(CHOICES if ',' in values else CHOICES | _SINGULAR)[operator]} {values}"
        for name, operator, values in rows_of(targeting)
    )


def _text(operand: object) -> str:
    if not isinstance(operand, list):
        return str(operand).removesuffix(".0") if isinstance(operand, float) else str(operand)
    quoted = ('"' + each.replace('"', '""') + '"' if {*',"'} & {*each} else each for each in operand)
    return ", ".join(quoted)


def _values(text: str, name: str) -> list[str]:
    try:
        return [each.strip() for each in next(csv.reader([text], skipinitialspace=True)) if each.strip()]
    except csv.Error:
        raise FieldError({name: "These values cannot be read. Write them on one line, with commas."}) from None
