"""Splits a request's body into its key, its time of sending and the text of each event."""

import json
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException

from twyman.store.events.wire import LATEST_TIME, Json, as_json

MOST_BODY_BYTES = 2**20
MOST_EVENTS = 2500

_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode

T = TypeVar("T")


class Body:
    """A JSON object whose fields are parsed on demand, so that a flaw in one event stays in that event."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._lenient: dict[str, Any] | None = None
        self._fields: dict[str, msgspec.Raw] = {}
        try:
            self._fields = _decode_fields(text)
        except (msgspec.DecodeError, UnicodeError):
            self._lenient = _leniently(text)

    def get(self, name: str, type_: type[T]) -> T | None:
        """None if the field is absent, or is not of that type."""
        try:
            text = self._fields[name] if self._lenient is None else as_json(self._lenient[name])
            return msgspec.json.decode(text, type=type_)
        except (KeyError, msgspec.DecodeError, UnicodeError):
            return None

    def events(self, name: str) -> list[Json]:
        items: Any = None
        if self._lenient is not None:
            items = self._lenient.get(name)
        elif bytes(text := self._fields.get(name, b"")).startswith(b"["):
            items = _decode_items(text)
        if not isinstance(items, list):
            raise HTTPException(400, f"The body needs `{name}`, a list of events.")
        if len(items) > MOST_EVENTS:
            raise HTTPException(413, f"The body has over {MOST_EVENTS:,} events. Send fewer at once.")
        return items if self._lenient is None else list(map(as_json, items))


def plausible(seconds: float | None) -> float | None:
    return seconds if seconds is not None and 0 <= seconds <= LATEST_TIME else None


def _leniently(text: bytes) -> dict[str, Any]:
    """Clients write NaN and lone surrogates, which are not JSON."""
    try:
        fields = json.loads(text.decode("utf-8-sig", "surrogateescape"))
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise HTTPException(400, "The body must be a JSON object.")
    return fields
