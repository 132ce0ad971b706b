"""Targeting. Each operator is defined so that every language gives the same answer; none takes a regular expression."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any
from uuid import UUID

USER = "user_id"  # the attribute that stands for the id that the caller passed

Test = Callable[[Any], bool]
Version = tuple[tuple[int, ...], bool, tuple[tuple[bool, int, str], ...]]

_LARGEST_EXACT = 2**53 - 1
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_VERSION = re.compile(r"v?([0-9]{1,15}(?:\.[0-9]{1,15})*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")


def as_text(value: object) -> str | None:
    """None for empty text and for fractions, which languages spell differently."""
    if isinstance(value, Enum):
        return as_text(value.value)
    if isinstance(value, str | UUID):
        return str(value) or None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral) or (isinstance(value, float) and value % 1 == 0 and abs(value) <= _LARGEST_EXACT):
        return str(int(value))
    return None


def as_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Real | Decimal):
        return None
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        return None
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return None
    return number if math.isfinite(number) else None


def as_version(value: object) -> Version | None:
    """A key that sorts as semantic versions do, with any number of parts: 2.1 is 2.1.0, and follows 2.1-beta."""
    if not (match := _VERSION.fullmatch(as_text(value) or "")):
        return None
    numbers = [int(part) for part in match[1].split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    labels = match[2].split(".") if match[2] else []
    ranks = tuple((False, int(each), "") if each.isdigit() and len(each) <= 15 else (True, 0, each) for each in labels)
    return tuple(numbers), not labels, ranks


def _texts(matcher: Callable[[tuple[str, ...]], Test], wanted: bool) -> Callable[[Any], Test]:
    def build(operand: Any) -> Test:
        if not isinstance(operand, list | tuple) or not all(isinstance(each, str) for each in operand):
            raise ValueError("this operator takes a list of texts")
        matches = matcher(tuple(operand))

        def test(value: Any) -> bool:
            if type(value) is str:
                return value != "" and matches(value) is wanted
            items = value if isinstance(value, list | tuple | set | frozenset) else [value]
            texts = [text for item in items if (text := as_text(item))]
            return bool(texts) and any(map(matches, texts)) is wanted

        return test

    return build


def _order(read: Callable[[Any], Any], compare: Callable[[Any, Any], bool]) -> Callable[[Any], Test]:
    def build(operand: Any) -> Test:
        if (bound := read(operand)) is None:
            raise ValueError(f"{operand!r} cannot be compared")
        return lambda value: (found := read(value)) is not None and compare(found, bound)

    return build


def _one_of(texts: tuple[str, ...]) -> Test:
    return frozenset(texts).__contains__


def _containing(texts: tuple[str, ...]) -> Test:
    return lambda value: any(text in value for text in texts)


_ORDERS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
TEXT_OPERATORS = {
    "in": _texts(_one_of, True),
    "not_in": _texts(_one_of, False),
    "starts_with": _texts(lambda texts: operator.methodcaller("startswith", texts), True),
    "ends_with": _texts(lambda texts: operator.methodcaller("endswith", texts), True),
    "contains": _texts(_containing, True),
    "not_contains": _texts(_containing, False),
}
NUMBER_OPERATORS = {name: _order(as_number, compare) for name, compare in _ORDERS.items()}
VERSION_OPERATORS = {f"version_{name}": _order(as_version, compare) for name, compare in _ORDERS.items()}
OPERATORS = TEXT_OPERATORS | NUMBER_OPERATORS | VERSION_OPERATORS


class Targeting:
    """Conditions that must all hold. An attribute that is missing, or of the wrong kind, meets none."""

    def __init__(self, conditions: list[dict[str, Any]]) -> None:
        if not isinstance(conditions, list):
            raise ValueError("the targeting is not a list")
        if unknown := [each["operator"] for each in conditions if each["operator"] not in OPERATORS]:
            raise ValueError(f"the operator {unknown[0]!r} is unknown")
        self._conditions = [
            (str(each["attribute"]), each["operator"], OPERATORS[each["operator"]](each["value"]))
            for each in conditions
        ]

    def unmet(self, user: object, attributes: Mapping[str, Any]) -> tuple[str, str] | None:
        """The attribute and the operator of the first condition that fails."""
        for name, how, test in self._conditions:
            if not test(user if name == USER else attributes.get(name)):
                return name, how
        return None
