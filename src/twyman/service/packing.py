"""A scorecard as MessagePack, and back. Unlike the JSON report, this keeps figures that are not finite."""

from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import msgspec

from twyman.errors import InputError
from twyman.scorecard import Scorecard

_hints = cache(get_type_hints)


def from_numpy(figure: Any) -> Any:
    """The `enc_hook` for msgspec, which does not know NumPy's scalars."""
    return figure.tolist()


def pack(card: Scorecard) -> bytes:
    own = {each.name: getattr(card, each.name) for each in fields(Scorecard)}
    return msgspec.msgpack.encode(own, enc_hook=from_numpy)


def unpack(packed: bytes) -> Scorecard:
    try:
        card = _built(msgspec.msgpack.decode(packed), Scorecard)
    except (msgspec.DecodeError, TypeError):
        card = None
    if not isinstance(card, Scorecard):
        raise InputError("The server's report cannot be read. Check --url, and use the server's version of Twyman.")
    return card


def _built(value: Any, kind: Any) -> Any:
    """Scalars pass as they are: a typed decoder would refuse a whole report for one figure that is undefined."""
    if not isinstance(value, dict | list):
        return value
    inner = get_args(kind)
    if isinstance(kind, UnionType):
        return _built(value, inner[0])
    if isinstance(value, list):
        return tuple(_built(item, inner[0] if inner else Any) for item in value)
    if is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _built(value[name], hint) for name, hint in _hints(kind).items() if name in value})
    return {key: _built(item, inner[1] if get_origin(kind) else Any) for key, item in value.items()}
