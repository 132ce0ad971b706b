"""Segment's messages as our events."""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from twyman.store.events.properties import as_number
from twyman.store.events.wire import Event, Json, Sorted, completed, reason_for, require_small

Call = Literal["track", "identify", "alias", "page", "screen", "group"]

EXPOSURE = "experiment viewed"
_WRITE_KEY = re.compile(rb'"writeKey"\s*:\s*"[^"]*"')  # a secret, which must not be kept with a rejected message
_VALUES = ("revenue", "value", "total")
_ANONYMOUS_UNITS = ("anonymous", "anonymous_id", "anonymousid", "device")
_OF_AN_EXPOSURE = ("experiment_id", "experiment_name", "variation_id", "variation_name", "version", "warm_up")


class Message(Struct, rename="camel", gc=False):
    type: Call | None = None
    message_id: str | int | None = None
    user_id: str | int | None = None
    anonymous_id: str | int | None = None
    previous_id: str | int | None = None
    timestamp: str | float | None = None
    original_timestamp: str | None = None
    event: str | None = None
    name: str | None = None
    properties: dict[str, Any] | tuple[()] | None = None  # PHP writes an empty map as []


_decode = msgspec.json.Decoder(Message).decode


def sort_messages(texts: Iterable[Json], call: Call | None, now: float) -> Sorted:
    """`call` is what the path says that the messages are, if it does."""
    result = Sorted()
    for text in texts:
        try:
            require_small(text)
            events = _translated(_decode(text), call, now)
            result.events += [completed(event) for event in msgspec.convert(events, list[Event])]
        except (ValueError, msgspec.DecodeError) as error:
            result.reject(_WRITE_KEY.sub(b'"writeKey":"..."', text), reason_for(error))
    return result


def seconds(moment: str | float | None) -> float | None:
    """Of an ISO 8601 time, which is in UTC unless it says otherwise, or of a count since 1970."""
    if not isinstance(moment, str):
        return moment / 1000 if moment and moment > 1e11 else moment
    try:
        parsed = datetime.fromisoformat(moment)
    except ValueError:
        raise ValueError("`timestamp` is not an ISO 8601 time, such as 2026-03-02T14:30:00Z") from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _translated(message: Message, call: Call | None, now: float) -> list[dict[str, Any]]:
    user, anonymous = _text(message.user_id), _text(message.anonymous_id)
    if not (unit := user or anonymous):
        raise ValueError("The message needs `userId` or `anonymousId`")
    time = seconds(message.timestamp or message.original_timestamp)
    common = {"id": message.message_id, "time": time, "unit": unit, "anonymous_id": anonymous}
    properties = message.properties or {}
    aliases = [anonymous]
    events = []
    match call or message.type:
        case None:
            raise ValueError("A message in a batch needs `type`")
        case "track" if not message.event:
            raise ValueError("A track message needs `event`")
        case "track" if str(message.event).lower() == EXPOSURE:
            events.append(common | _exposure(properties, unit, anonymous))
        case "track":
            events.append(common | _track(message.event, properties))
        case "page" | "screen" as view:
            events.append(common | _track(view, ({"name": message.name} if message.name else {}) | properties))
        case "alias" if not (user and _text(message.previous_id)):
            raise ValueError("An alias message needs `userId` and `previousId`")
        case "alias":
            aliases.append(_text(message.previous_id))
    return events + [_link(unit, alias, time, now) for alias in dict.fromkeys(aliases) if alias and alias != unit]


def _track(name: str | None, properties: dict[str, Any]) -> dict[str, Any]:
    numbers = (as_number(properties[key]) for key in _VALUES if not isinstance(properties.get(key, True), bool))
    value = next((number for number in numbers if number is not None), None)
    return {"type": "track", "event": name, "value": value, "properties": properties}


def _exposure(properties: dict[str, Any], unit: str, anonymous: str | None) -> dict[str, Any]:
    experiment = _text(properties.get("experiment_id")) or _text(properties.get("experiment_name"))
    variant = _text(properties.get("variation_id")) or _text(properties.get("variation_name"))
    if not (experiment and variant):
        raise ValueError("Experiment Viewed needs the properties `experiment_id` and `variation_id`, or their names")
    if str(properties.get("unit_type")).lower() in _ANONYMOUS_UNITS:
        unit = anonymous or unit
    version = _text(properties.get("version")) or ""
    return {
        "type": "exposure",
        "unit": _text(properties.get("unit")) or unit,
        "experiment": experiment,
        "variant": variant,
        "version": int(version) if version.isdecimal() else None,
        "warm_up": properties.get("warm_up") is True,
        "attributes": {k: v for k, v in properties.items() if k not in (*_OF_AN_EXPOSURE, "unit", "unit_type")},
    }


def _link(unit: str, alias: str, time: float | None, now: float) -> dict[str, Any]:
    """Every message of a signed-in visitor repeats the link. Its id is the same all day, so one a day is stored."""
    digest = hashlib.sha256(msgspec.json.encode([unit, alias, now // 86_400])).hexdigest()
    return {"type": "link", "id": digest[:32], "time": time, "unit": unit, "alias": alias}


def _text(value: object) -> str | None:
    return str(value) or None if type(value) in (str, int) else None
