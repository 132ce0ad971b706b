"""An erased unit's ids among the properties of other units' rows, as in `referred_by` or `account_id`."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from twyman.query.relation import plain_name
from twyman.store.events import rows

# An id such as `7` or `checkout` may as well be a quantity, a product or a page, which must not be lost.
_UNMISTAKABLE = re.compile(r"(?=.*[a-zA-Z])(?=.*[\d@]).{8,}")
_NAMES_A_USER = re.compile(r"(user|anonymous)_?ids?$")


def blanked(value: Any, ids: Collection[str], key: str = "") -> Any:
    """Decoded JSON, with null for each of the ids."""
    if isinstance(value, dict):
        return {name: blanked(each, ids, f"{key}_{name}") for name, each in value.items()}
    if isinstance(value, list):
        return [blanked(each, ids, key) for each in value]
    is_id = type(value) in (str, int) and str(value) in ids
    return None if is_id and (_UNMISTAKABLE.fullmatch(str(value)) or _NAMES_A_USER.search(plain_name(key))) else value


def without(table: pa.Table, kind: str, ids: Collection[str]) -> pa.Table | None:
    """The rows with their JSON blanked, and no column that was drawn from it. None if that changes nothing."""
    if not (name := rows.BAGS.get(kind)):
        return None
    bags, changed = table[name], {}
    for spelling in (msgspec.json.encode(each).decode()[1:-1] for each in ids):
        for text in bags.filter(pc.match_substring(bags, spelling)).unique().to_pylist():
            if (kept := blanked(bag := msgspec.json.decode(text), ids)) != bag:
                changed[text] = msgspec.json.encode(kept).decode()
    if not changed:
        return None
    bags = pc.coalesce(pa.array(changed.values()).take(pc.index_in(bags, pa.array(changed))), bags)
    own = table.select([each for each in rows.schema(kind).names if each in table.column_names])
    return own.set_column(own.column_names.index(name), name, bags)
