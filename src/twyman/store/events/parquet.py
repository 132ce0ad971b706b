"""Writes and rewrites the log's Parquet files, a bounded number of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twyman.query.relation import SPARSE
from twyman.store.events.catalog import Catalog, File, Shelf

_GROUP_CELLS = 2**22  # an empty cell takes memory too
_GROUP_BYTES = 32 * 2**20


def write(catalog: Catalog, shelf: Shelf, schema: pa.Schema, tables: Iterable[pa.Table]) -> list[File]:
    """Stages one file, or none if there are no rows."""
    path, rows, ends = catalog.staged(shelf), 0, []
    most_rows = _GROUP_CELLS // len(schema)
    repetitive = [name for name in schema.names if name not in ("event_id", "timestamp", "original_timestamp")]
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=repetitive) as writer:
        writer.add_key_value_metadata({SPARSE: b"true"})
        for group in _row_groups(tables, most_rows):
            writer.write_table(group, most_rows)
            rows += len(group)
            ends += [end.value / 1e6 for end in pc.min_max(group["timestamp"]).values()]
    return [File(path.name, shelf, rows, path.stat().st_size, min(ends), max(ends))] if rows else []


def rewrite(catalog: Catalog, files: Sequence[File], edit: Callable[[pa.Table], pa.Table] | None = None) -> int:
    """Replaces files of one shelf by one that has today's columns. Returns how many rows were left out."""
    shelf = files[0].shelf
    columns = catalog.columns(shelf.environment, shelf.kind)
    tables = (table for file in files for table in read(catalog, file))
    if edit:
        tables = (edit(table) for table in tables)
    added = write(catalog, shelf, columns.schema, (columns.conform(table) for table in tables if len(table)))
    catalog.commit(added, files)
    pa.default_memory_pool().release_unused()  # or the process would stay as large as its largest merge
    return sum(file.rows for file in files) - sum(file.rows for file in added)


def read(catalog: Catalog, file: File, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(catalog.local(file)) as source:
        for number in range(source.num_row_groups):
            yield source.read_row_group(number, names, use_threads=False)


def _row_groups(tables: Iterable[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    held, rows, size = [], 0, 0
    for table in tables:
        held.append(table)
        rows, size = rows + len(table), size + table.get_total_buffer_size()
        if rows >= most_rows / 2 or size >= _GROUP_BYTES:
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.concat_tables(held)
