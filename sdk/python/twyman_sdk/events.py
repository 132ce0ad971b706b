"""Events as the collector takes them."""

import json
from collections.abc import Callable, Collection
from datetime import date
from enum import Enum
from numbers import Integral
from typing import Any
from uuid import UUID

from twyman_sdk.assignment import Assignment, Attributes
from twyman_sdk.conditions import as_number
from twyman_sdk.privacy import holds_address, is_personal

Event = dict[str, Any]

MOST_EVENT_BYTES = 32 * 1024
MOST_ATTRIBUTES = 50
LONGEST_ATTRIBUTE = 256  # characters, of a name or a value
_REMEMBERED_NAMES = 10_000


class Segments:
    """Picks the attributes that go on one experiment's exposures: plain values that name no person."""

    def __init__(self, named: Collection[str], private: Collection[str]) -> None:
        self._named, self._private = named, private
        self._wanted: dict[object, bool] = {}

    def of(self, attributes: Attributes) -> dict[str, Any]:
        kept = {}
        for name, value in attributes.items():
            if not (self._wanted.get(name) or self._wants(name)):
                continue
            if type(value) is not str and (value := _plain(value)) is None:
                continue
            if type(value) is not str or (len(value) <= LONGEST_ATTRIBUTE and self._is_safe(name, value)):
                kept[name] = value
        if len(kept) > MOST_ATTRIBUTES:
            return dict(sorted(kept.items(), key=lambda pair: pair[0] not in self._named)[:MOST_ATTRIBUTES])
        return kept

    def _is_safe(self, name: str, text: str) -> bool:
        return (name in self._named or not holds_address(text)) and text.isprintable()

    def _wants(self, name: object) -> bool:
        if (wanted := self._wanted.get(name)) is None:
            plain = isinstance(name, str) and 0 < len(name) <= LONGEST_ATTRIBUTE and name.isprintable()
            wanted = plain and (name in self._named or not (name in self._private or is_personal(str(name))))
            if len(self._wanted) < _REMEMBERED_NAMES:
                self._wanted[name] = wanted
        return wanted


# Told of each enrolment, with the id that was randomised. One evaluation may enrol a unit in a holdout as well.
Expose = Callable[[Assignment, str, Attributes, Segments], object]


def _plain(value: object) -> object:
    """Text, a flag or a finite number, of exactly that type; else None."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, bool):
        return value
    number = as_number(value)
    return int(value) if isinstance(value, Integral) and number is not None else number


def exposure(assignment: Assignment, unit: str, attributes: dict[str, Any], event_id: str, time: float) -> Event:
    event = {
        "type": "exposure",
        "id": event_id,
        "time": time,
        "unit": unit,
        "experiment": assignment.key,
        "variant": assignment.variant,
        "version": assignment.version,
        "attributes": attributes,
    }
    if assignment.warm_up:
        event["warm_up"] = True
    return event


def _simplified(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if (plain := _plain(value)) is None:
        raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
    return plain


encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_simplified).encode


def sealed(event: Event) -> tuple[Event, int]:
    """A copy that shares nothing with the caller, and its size. Raises if the collector could not take it."""
    text = encode(event)
    if len(text) > MOST_EVENT_BYTES:
        raise ValueError(f"it takes {len(text):,} bytes, and the limit is {MOST_EVENT_BYTES:,}")
    return json.loads(text), len(text)
