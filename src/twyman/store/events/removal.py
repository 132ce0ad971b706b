"""Takes rows out of the Parquet files: those of one unit, or those past their time."""

from collections.abc import Callable, Collection, Iterator
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from twyman.store.events import parquet, rows
from twyman.store.events.catalog import Catalog, File


def ids_of(catalog: Catalog, environment: str, unit: str) -> set[str]:
    """The unit, and its anonymous ids. One that is linked to anybody else may be theirs, and is left out."""
    aliases = {link["alias"] for link in _links(catalog, environment, [unit]) if link["user_id"] == unit}
    others = [link for link in _links(catalog, environment, aliases) if link["user_id"] != unit]
    return {unit} | (aliases - {each for link in others for each in link.values()})


def erase(catalog: Catalog, file: File, ids: Collection[str]) -> int:
    names = [name for name in ("user_id", "alias", "anonymous_id") if name in rows.schema(file.shelf.kind).names]
    return _remove(catalog, file, names, partial(_mentions, names=names, ids=ids))


def expire(catalog: Catalog, file: File, before: float) -> int:
    if file.last < before:
        catalog.commit(retired=[file])
        return file.rows
    limit = pa.scalar(round(before * 1e6), rows.INSTANT)
    return _remove(catalog, file, ["timestamp"], lambda table: pc.less(table["timestamp"], limit))


def _remove(catalog: Catalog, file: File, names: list[str], unwanted: Callable[[pa.Table], pa.Array]) -> int:
    if any(pc.any(unwanted(table)).as_py() for table in parquet.read(catalog, file, names)):
        return parquet.rewrite(catalog, [file], unwanted)
    return 0


def _links(catalog: Catalog, environment: str, ids: Collection[str]) -> Iterator[dict[str, str]]:
    names = ["user_id", "alias"]
    for file in catalog.files(environment=environment, kind="identities"):
        for table in parquet.read(catalog, file, names):
            yield from table.filter(_mentions(table, names, ids)).to_pylist()


def _mentions(table: pa.Table, names: list[str], ids: Collection[str]) -> pa.Array:
    return reduce(pc.or_, [pc.is_in(table[name], pa.array(ids, pa.string())) for name in names])
