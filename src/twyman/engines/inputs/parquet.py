"""Parquet files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from twyman.engines.cells.looks import majority
from twyman.engines.database import Database
from twyman.engines.inputs.files import File, partition_value, path_list
from twyman.engines.inputs.parts import Part
from twyman.engines.inputs.stored import FOLDER_NAME, Stored, StoredPart, flattened
from twyman.engines.trees import call, cast, column, select, select_all
from twyman.query.relation import SPARSE, plain_name
from twyman.spec.location import Location

_SCHEMA = ("column_id", "name", "type", "num_children", "converted_type", "scale", "precision", "logical_type")


def parts(database: Database, location: Location, files: Sequence[File]) -> Iterator[Part]:
    for alike in _by_schema(database, files):
        columns = [
            leaf
            for name, sql_type in database.types(select_all(_scan(alike[:1])))
            for leaf in flattened(name, column(name), sql_type)
        ]
        if location.timezone != "UTC":
            columns = _with_int96_in_utc(database, alike[0], columns)
        columns += _partition_columns(alike, {plain_name(stored.name) for stored in columns})
        position = column("file_index"), column("file_row_number")
        labels, sparse = [file.label for file in alike], len(alike) < len(files) and _is_sparse(database, alike[0])
        yield StoredPart(database, location, labels, _scan(alike), columns, position, sparse)


def _is_sparse(database: Database, file: File) -> bool:
    keys = select({"key": column("key")}, call("parquet_kv_metadata", path_list([file.path])))
    return any(key == SPARSE for (key,) in database.rows(keys))


def _scan(files: Sequence[File]) -> exp.Expr:
    """A file's statistics leave NaN out, and DuckDB would skip the tests that they seem to settle."""
    return call("read_parquet", path_list([file.path for file in files]), hive_partitioning=False, can_have_nan=True)


def _by_schema(database: Database, files: Sequence[File]) -> list[Sequence[File]]:
    """One scan casts every file to the types of its first, and would round 9.99 to 10."""
    if len(files) == 1:
        return [files]
    digest = call("bit_xor", call("hash", *map(column, _SCHEMA)))
    schemas = call("parquet_schema", path_list([file.path for file in files]))
    query = select({"file": column("file_name"), "digest": digest}, schemas).group_by(column("file_name"), copy=False)
    digests = dict(database.rows(query))
    groups: dict[object, list[File]] = {}
    for file in files:
        groups.setdefault((digests[str(file.path.absolute())], *file.partitions), []).append(file)
    return list(groups.values())


def _with_int96_in_utc(database: Database, file: File, columns: Sequence[Stored]) -> list[Stored]:
    """Spark and Hive write instants as INT96, which DuckDB takes for times without a zone."""
    schema = select({"name": column("name"), "type": column("type")}, call("parquet_schema", path_list([file.path])))
    names = {name for name, physical in database.rows(schema) if physical == "INT96"}
    return [
        replace(stored, value=cast(stored.value, "TIMESTAMPTZ"), type="timestamp with time zone")
        if stored.type == "timestamp" and names & {stored.name, stored.name.rpartition(".")[2]}
        else stored
        for stored in columns
    ]


def _partition_columns(files: Sequence[File], taken: set[str]) -> list[Stored]:
    return [
        Stored(key, partition_value(files, key), FOLDER_NAME, majority(file.partitions[key] or "" for file in files))
        for key in files[0].partitions
        if plain_name(key) not in taken
    ]
