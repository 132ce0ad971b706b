"""Typed columns drawn from the JSON that holds each row's properties."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa

from twyman.query.relation import plain_name
from twyman.store.events import rows

LONGEST_NAME = 100

Type = Literal["text", "integer", "number", "boolean"]
ARROW_TYPES: dict[Type, pa.DataType] = {
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
}

_SUPPLIED_BY_READERS = ("received", "filename", "file_index", "file_row_number")
_TAKEN = {kind: {*rows.schema(kind).names, *_SUPPLIED_BY_READERS} for kind in rows.BAGS}
_INT64 = range(-(2**63), 2**63)
_TYPES: dict[type, Type] = {float: "number", bool: "boolean"}
_TRUTHS: dict[object, bool] = dict.fromkeys(("true", "yes", "1", 1), True) | dict.fromkeys(
    ("false", "no", "0", 0), False
)


class Properties:
    """The properties of a table's rows. Rows whose JSON is the same share the work."""

    def __init__(self, kind: str, table: pa.Table, only: Collection[str] | None = None) -> None:
        encoded = table[rows.BAGS[kind]].combine_chunks().fill_null("{}").dictionary_encode()
        self._kind = kind
        self._bag_of_row = encoded.indices.to_numpy()
        self._rows_of_bag = np.bincount(self._bag_of_row)
        self._values: dict[str, dict[int, Any]] = defaultdict(dict)  # by column, then by bag
        self._only = only
        for number, bag in enumerate(map(msgspec.json.decode, encoded.dictionary.to_pylist())):
            self._gather(number, bag, "")

    def _gather(self, number: int, bag: dict[str, Any], prefix: str) -> None:
        for key, value in bag.items():
            if value is None or len(prefix) + len(key) > LONGEST_NAME:
                continue
            if type(value) is dict:
                self._gather(number, value, f"{prefix}{key}.")
            elif (name := column_name(self._kind, prefix + key)) and (self._only is None or name in self._only):
                self._values[name][number] = value

    def commonest_first(self) -> list[str]:
        rows_of_bag = self._rows_of_bag.tolist()
        return sorted(self._values, key=lambda name: -sum(map(rows_of_bag.__getitem__, self._values[name])))

    def types(self, name: str) -> dict[Type, int]:
        """How many rows have a value of each type."""
        counts: dict[Type, int] = defaultdict(int)
        values = self._values[name]
        for count, value in zip(self._rows_of_bag[list(values)].tolist(), values.values(), strict=True):
            counts["integer" if type(value) is int and value in _INT64 else _TYPES.get(type(value), "text")] += count
        return counts

    def column(self, name: str, type_: Type) -> pa.Array:
        """A value that does not fit the type is null."""
        if not (values := self._values.get(name)):
            return _nulls(len(self._bag_of_row), type_)
        place_of_bag = np.full(len(self._rows_of_bag), len(values))
        place_of_bag[list(values)] = np.arange(len(values))
        fitted = pa.array([*map(_FITTERS[type_], values.values()), None], ARROW_TYPES[type_])
        return fitted.take(place_of_bag[self._bag_of_row])


@lru_cache(maxsize=4096)
def column_name(kind: str, path: str) -> str | None:
    """Spellings that the analysis takes for one name share a column, and our own names are stepped around."""
    name = plain_name(path)
    if not name or not name.isprintable():
        return None
    return f"{rows.BAGS[kind]}.{name}" if name in _TAKEN[kind] else name


@lru_cache(maxsize=len(ARROW_TYPES))
def _nulls(length: int, type_: Type) -> pa.Array:
    return pa.nulls(length, ARROW_TYPES[type_])


def as_number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    text = msgspec.json.encode(value).decode()
    return text.removesuffix(".0")


def _as_integer(value: Any) -> int | None:
    return value if type(value) is int and value in _INT64 else None


def _as_boolean(value: Any) -> bool | None:
    return None if isinstance(value, list) else _TRUTHS.get(value.lower() if isinstance(value, str) else value)


_FITTERS: dict[Type, Callable[[Any], object]] = {
    "text": _as_text,
    "integer": _as_integer,
    "number": as_number,
    "boolean": _as_boolean,
}
