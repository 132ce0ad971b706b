"""The scorecard as plain data and as JSON."""

import json
import math
from dataclasses import fields, is_dataclass
from datetime import date
from functools import cache
from typing import Any

from twyman.scorecard import Scorecard

SCHEMA = 1
_LEFT_OUT = ("sql",)
_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})

# ASCII only, so that the output survives any console or pipe.
_encode = json.JSONEncoder(allow_nan=False).encode


def to_dict(card: Scorecard) -> dict[str, Any]:
    """The JSON report: lists, dicts and scalars, with null for any figure that is not finite."""
    names = [name for name in _field_names(Scorecard) if name not in _LEFT_OUT]
    return {"schema": SCHEMA} | {name: plain(getattr(card, name)) for name in names}


def to_json(card: Scorecard) -> str:
    """One finding or result a line: it greps and diffs well, and `indent` would turn off the fast encoder."""
    members = [f"  {_encode(name)}: {_member(value)}" for name, value in to_dict(card).items()]
    return "{\n" + ",\n".join(members) + "\n}"


def plain(value: Any) -> Any:
    """Any part of a scorecard as JSON's own types."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if names := _field_names(value.__class__):
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat()
    return plain(value.tolist())  # a NumPy scalar or array


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()


def _member(value: Any) -> str:
    if isinstance(value, list) and value:
        return "[\n    " + ",\n    ".join(map(_encode, value)) + "\n  ]"
    return _encode(value)
