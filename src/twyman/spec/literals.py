"""Plain scalars such as 9.90 and True. As names they keep their spelling; as values for an SDK they are typed."""

import json
import re
from copy import copy
from typing import Any

TRUTHS = {"True": True, "TRUE": True, "False": False, "FALSE": False}

_FLOAT = re.compile(r"-?(0|[1-9][0-9]{0,14})(?=[.eE])(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,2})?")
_ANY = "*"
_TYPED_PLACES = (
    ("experiments", _ANY, "params"),
    ("flags", _ANY, "value"),
    ("flags", _ANY, "default"),
    ("flags", _ANY, "rules", _ANY, "value"),
)


class _Unquoted(str):
    """Its place decides what it is, and through an alias it may have several."""


def unquoted(text: str) -> str:
    return _Unquoted(text) if text in TRUTHS or _FLOAT.fullmatch(text) else text


def typed(text: str) -> Any:
    """What someone typed: a number, true, false, a list or a mapping is read as JSON, and anything else as text."""
    try:
        value = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
    return text if isinstance(value, float) and str(value) != text else value  # the version 1.10 is not 1.1


def with_typed_values(document: object) -> object:
    for place in _TYPED_PLACES:
        document = _typed_at(document, place)
    return document


def _typed_at(node: Any, place: tuple[str, ...]) -> Any:
    """A copy, since an alias elsewhere may share the node."""
    if isinstance(node, _Unquoted) and not place:
        return TRUTHS[node] if node in TRUTHS else float(node)
    if not isinstance(node, dict | list):
        return node
    changed: Any = copy(node)
    for key in node if isinstance(node, dict) else range(len(node)):
        if not place or place[0] in (_ANY, key):
            changed[key] = _typed_at(changed[key], place[1:])
    return changed
