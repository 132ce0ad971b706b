"""Events as clients send them, and the sorting of good ones from bad."""

import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

MOST_EVENT_BYTES = 32 * 1024
LATEST_TIME = 32_503_680_000  # the year 3000, which any time in milliseconds since 1971 exceeds
_KEPT_BYTES = 2048  # of a rejected event
_LONGEST_ID, _LONGEST_NAME = 100, 1000

Name = Annotated[str, Meta(min_length=1, max_length=_LONGEST_NAME)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Json = bytes | msgspec.Raw


class _Event(Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    id: Annotated[str, Meta(max_length=_LONGEST_ID)] | int | None = None
    time: Annotated[float, Meta(ge=0, le=LATEST_TIME)] | None = None


class Exposure(_Event, tag="exposure"):
    unit: Name | int
    experiment: Name
    variant: Name
    version: Count | None = None
    warm_up: bool = False
    anonymous_id: Name | None = None
    attributes: dict[str, Any] | None = None


class Track(_Event, tag="track"):
    unit: Name | int
    event: Name
    value: float | None = None
    stream: Name | None = None
    sequence: Count | None = None
    anonymous_id: Name | None = None
    properties: dict[str, Any] | None = None


class Link(_Event, tag="link"):
    unit: Name | int
    alias: Name | int


class Dropped(_Event, tag="dropped"):
    count: Count
    unit: Name | int | None = None


Event = Exposure | Track | Link | Dropped


class Batch(Struct):
    """The good events of one request."""

    events: list[Event]
    received_at: float
    sent_at: float | None = None
    public: bool = False  # sent with a key that anyone can read
    user_agent: str | None = None


@dataclass
class Sorted:
    events: list[Event] = field(default_factory=list)
    rejects: list[tuple[str, str]] = field(default_factory=list)  # the reason, and the start of the event

    def reject(self, text: Json, reason: str) -> None:
        self.rejects.append((reason[:200], bytes(text)[:_KEPT_BYTES].decode(errors="replace")))


_decode = msgspec.json.Decoder(Event).decode


def sort_events(texts: Iterable[Json]) -> Sorted:
    """Reads each event by itself, so that a bad one spoils no other."""
    result = Sorted()
    for text in texts:
        try:
            require_small(text)
            result.events.append(completed(_decode(text)))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            result.reject(text, reason_for(error))
    return result


def require_small(text: Json) -> None:
    if len(text) > MOST_EVENT_BYTES:
        raise ValueError(f"The event has {len(text):,} bytes, and the limit is {MOST_EVENT_BYTES:,}")


def completed(event: Event) -> Event:
    """The event with an id, and with ids that are numbers as text."""
    if not isinstance(event.id, str) or not event.id:
        event.id = secrets.token_hex(16) if event.id in (None, "") else _digits(event.id, "id", _LONGEST_ID)
    if isinstance(event.unit, str):
        if "\0" in event.unit:
            raise ValueError("The unit's id holds a NUL character")
    elif event.unit is not None:
        event.unit = _digits(event.unit, "unit", _LONGEST_NAME)
    if type(event) is Link:
        event.alias = _digits(event.alias, "alias", _LONGEST_NAME)
    return event


def _digits(number: object, field: str, longest: int) -> str:
    """Compaction reads the event again, under the limits for text."""
    if len(text := str(number)) > longest:
        raise ValueError(f"`{field}` is over {longest:,} characters long")
    return text


def reason_for(error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError):
        if "`float` <=" in str(error):
            return "`time` is after the year 3000. Send seconds since 1970, not milliseconds"
        return re.sub(r" - at `\$\.?(.*)`$", r" in `\1`", str(error))
    if isinstance(error, msgspec.DecodeError | UnicodeError):
        return "The event holds NaN, an infinity, or text that is not valid Unicode"
    return str(error)


def as_json(value: object) -> bytes:
    """Unlike msgspec, this keeps NaN and lone surrogates, for the strict reader to refuse."""
    return json.dumps(value, separators=(",", ":"), default=str, ensure_ascii=False).encode(errors="backslashreplace")
