"""Events as the collector takes them."""

import json
import re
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
LONGEST_ATTRIBUTE = 256  # characters
MOST_DEPTH = 32  # the collector refuses a whole body that is nested too deeply
LONGEST_NAME = 100
_REMEMBERED_NAMES = 1_000
_SURROGATE = re.compile("[\\ud800-\\udfff]")


class Segments:
    """Picks the attributes that go on one experiment's exposures: plain values that name no person."""

    occasion: tuple[str | None, int | None] | None = None  # a unit is exposed anew on each
    time = 0.0  # of the decision, where there is an occasion

    def __init__(self, named: Collection[str], private: Collection[str]) -> None:
        self._named, self._private = named, private
        self._wanted: set[str] = set()
        self._unwanted: set[str] = set()

    def of(self, attributes: Attributes) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for name, value in attributes.items():
            if name in self._wanted or self._wants(name):
                if type(value) is str and len(value) <= LONGEST_ATTRIBUTE and value.isascii() and "@" not in value:
                    kept[name] = value
                elif (plain := _plain(value)) is not None and (type(plain) is not str or self._is_safe(name, plain)):
                    kept[name] = plain
        if len(kept) > MOST_ATTRIBUTES:
            return dict(sorted(kept.items(), key=lambda pair: pair[0] not in self._named)[:MOST_ATTRIBUTES])
        return kept

    def _is_safe(self, name: str, text: str) -> bool:
        is_sound = len(text) <= LONGEST_ATTRIBUTE and not _SURROGATE.search(text)
        return is_sound and (name in self._named or not holds_address(text))

    def _wants(self, name: object) -> bool:
        if name in self._unwanted or not isinstance(name, str):
            return False
        is_sound = 0 < len(name) <= LONGEST_NAME and not _SURROGATE.search(name)
        wanted = is_sound and (name in self._named or not (name in self._private or is_personal(name)))
        if is_sound and len(known := self._wanted if wanted else self._unwanted) < _REMEMBERED_NAMES:
            known.add(name)
        return wanted


class GroupSegments(Segments):
    """For one decision in a design of groups. The exposure names the group, and is dated within the block."""

    def __init__(self, usual: Segments, by: str | None, group: str | None, part: int | None, time: float) -> None:
        self._usual, self._group = usual, {} if by is None else {by: group}
        self.occasion, self.time = (group, part), time

    def of(self, attributes: Attributes) -> dict[str, Any]:
        return self._usual.of(attributes) | self._group


# Told of each enrolment, with the id that was randomised. One evaluation may enrol a unit in a holdout as well.
Expose = Callable[[Assignment, str, Attributes, Segments], object]


def _plain(value: object) -> object:
    """Text, a flag or a finite number, of exactly that type; else None."""
    if type(value) in (bool, str):
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str | UUID):
        return str(value)
    if getattr(value, "shape", None) == ():  # a NumPy scalar
        return _plain(value.item())  # type: ignore[attr-defined]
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
    copy = json.loads(text)
    if text.count("{") + text.count("[") > MOST_DEPTH and _depth(copy) > MOST_DEPTH:
        raise ValueError(f"it is nested more than {MOST_DEPTH} levels deep")
    if "\\ud" in text and _SURROGATE.search(json.dumps(copy, ensure_ascii=False)):
        raise ValueError("it holds a lone surrogate")
    return copy, len(text)


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
