"""Takes rows out of the Parquet files: those of one unit, or those past their time."""

from collections.abc import Collection, Iterator
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from twyman.store.events import mentions, parquet, rows
from twyman.store.events.catalog import Catalog, File


def ids_of(catalog: Catalog, environment: str, unit: str) -> set[str]:
    """The unit, and its anonymous ids. One that is linked to anybody else may be theirs, and is left out."""
    aliases = {link["alias"] for link in _links(catalog, environment, [unit]) if link["user_id"] == unit}
    others = [link for link in _links(catalog, environment, aliases) if link["user_id"] != unit]
    return {unit} | (aliases - {each for link in others for each in link.values()})


def erase(catalog: Catalog, file: File, ids: Collection[str]) -> int:
    """Returns how many rows were theirs. Another unit's row stays, without these ids."""
    kind = file.shelf.kind
    names = [name for name in ("user_id", "alias", "anonymous_id") if name in rows.schema(kind).names]

    def edit(table: pa.Table) -> pa.Table:
        others = table.filter(pc.invert(_names_one(table, names, ids)))
        return mentions.without(others, kind, ids) or others

    bag = [rows.BAGS[kind]] if kind in rows.BAGS else []
    for table in parquet.read(catalog, file, [*names, *bag]):
        if pc.any(_names_one(table, names, ids)).as_py() or mentions.without(table, kind, ids):
            return parquet.rewrite(catalog, [file], edit)
    return 0


def expire(catalog: Catalog, file: File, before: float) -> int:
    if file.last < before:
        catalog.commit(retired=[file])
        return file.rows
    limit = pa.scalar(round(before * 1e6), rows.INSTANT)
    if any(pc.any(pc.less(each["timestamp"], limit)).as_py() for each in parquet.read(catalog, file, ["timestamp"])):
        return parquet.rewrite(catalog, [file], lambda table: table.filter(pc.greater_equal(table["timestamp"], limit)))
    return 0


def _links(catalog: Catalog, environment: str, ids: Collection[str]) -> Iterator[dict[str, str]]:
    names = ["user_id", "alias"]
    for file in catalog.files(environment=environment, kind="identities"):
        for table in parquet.read(catalog, file, names):
            yield from table.filter(_names_one(table, names, ids)).to_pylist()


def _names_one(table: pa.Table, names: list[str], ids: Collection[str]) -> pa.Array:
    return reduce(pc.or_, [pc.is_in(table[name], pa.array(ids, pa.string())) for name in names])
