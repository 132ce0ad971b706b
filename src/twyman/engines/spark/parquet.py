"""Parquet files, which the executors read. Only their names and footers are looked at here."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import types
from pyspark.sql.pandas.types import from_arrow_type
from sqlglot import exp

from twyman.engines.cells.looks import majority
from twyman.engines.inputs.files import File
from twyman.engines.remote.kinds import Kind
from twyman.engines.remote.native import Leaf, Rows
from twyman.engines.spark.columns import STORED_AS, leaves
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.relation import SPARSE, plain_name

_FILE, _ROW = "twyman_file", "twyman_row"
_WIDENED = {"uint8": pa.int16(), "uint16": pa.int32(), "uint32": pa.int64(), "uint64": pa.decimal128(20)}
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__", "NULL")


@dataclass(frozen=True)
class Scanner:
    spark: Any
    register: Callable[[Any], exp.Expr]  # gives a DataFrame a name

    def of_files(self, files: Sequence[File]) -> Iterator[Rows]:
        """A scan for each schema, as Spark would read every file by the schema of one."""
        groups: dict[tuple[object, ...], list[File]] = {}
        for file in files:
            groups.setdefault((*_footer(file), *file.partitions), []).append(file)
        for (schema, is_sparse, *keys), alike in groups.items():
            # Hadoop takes every name for a glob.
            urls = ["file://" + re.sub(r"([\\*?{}\[\]])", r"\\\1", str(each.path.absolute())) for each in alike]
            folders = {str(key): [each.partitions[str(key)] or "" for each in alike] for key in keys}
            frame = self._reader().schema(schema).parquet(*urls)
            yield self._rows(alike[0].label, frame, folders, schema, bool(is_sparse) and len(alike) < len(files))

    def of_url(self, label: str, url: str, names: Sequence[str]) -> Rows:
        """`names` are those of its files."""
        folders: dict[str, list[str]] = {}
        for key, value in (pair for name in names for pair in re.findall(r"/([^/=]+)=([^/]*)(?=/)", name)):
            folders.setdefault(key, []).append(value)
        frame = self._reader().option("mergeSchema", "true").parquet(url)
        return self._rows(label, frame, folders, frame.schema, is_sparse=False)

    def _reader(self) -> Any:
        """This option keeps Spark from guessing the types of folders' values, where 007 would become 7."""
        return self.spark.read.option("recursiveFileLookup", "true")

    def _rows(self, label: str, frame: Any, folders: dict[str, list[str]], schema: Any, is_sparse: bool) -> Rows:
        placed = frame.selectExpr("*", f"_metadata.file_path AS {_FILE}", f"_metadata.row_index AS {_ROW}")
        stored = list(leaves(schema))
        taken = {plain_name(leaf.name) for leaf in stored}
        named = [
            Leaf(key, _folder_value(key), Kind.TEXT, majority(each for each in values if each not in _NO_VALUE))
            for key, values in folders.items()
            if plain_name(key) not in taken
        ]
        return Rows(label, self.register(placed), stored + named, [sql.col(_FILE), sql.col(_ROW)], is_sparse)


def _folder_value(key: str) -> exp.Expr:
    """A file's path is a URL, and a folder's name is escaped once more by whatever wrote it."""
    path = _unescaped(sql.col(_FILE))
    pattern = sql.lit(f".*/{re.escape(key)}=([^/]*)/")
    value = exp.Anonymous(this="regexp_extract", expressions=[path, pattern, sql.lit(1)])
    return sql.case((sql.among(value, _NO_VALUE), exp.Null()), otherwise=sql.coalesce(_unescaped(value), value))


def _unescaped(text: exp.Expr) -> exp.Expr:
    with_pluses = exp.Replace(this=text, expression=sql.lit("+"), replacement=sql.lit("%2B"))
    return exp.Anonymous(this="try_url_decode", expressions=[with_pluses])


def _footer(file: File) -> tuple[types.StructType, bool]:
    """Its schema, and whether it is sparse."""
    try:
        footer = pq.read_metadata(file.path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.label} cannot be read: {str(error).rstrip('.')}. Export it again.") from None
    columns = [footer.schema.column(n) for n in range(footer.num_columns)]
    int96 = {column.path for column in columns if column.physical_type == "INT96"}
    fields = [_field(each, "", int96) for each in footer.schema.to_arrow_schema()]
    return types.StructType(fields), SPARSE in (footer.metadata or {})


def _field(field: Any, prefix: str, int96: set[str]) -> types.StructField:
    kind, path, stored_as = field.type, prefix + field.name, None
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_struct(kind):
        return types.StructField(field.name, types.StructType([_field(each, f"{path}.", int96) for each in kind]))
    if path in int96:
        kind = pa.timestamp("us", "UTC")
    elif pa.types.is_timestamp(kind) and kind.unit == "ns":
        kind, stored_as = pa.int64(), "instant" if kind.tz else "clock"
    elif isinstance(kind, pa.UuidType):
        kind, stored_as = pa.binary(), "uuid"
    elif pa.types.is_null(kind):
        kind, stored_as = pa.int32(), "null"
    kind = _WIDENED.get(str(kind), getattr(kind, "storage_type", kind))
    try:
        own = from_arrow_type(pa.string() if pa.types.is_string_view(kind) else kind, prefer_timestamp_ntz=True)
    except TypeError:  # a type that Spark lacks fails only a query that reads it
        own = types.ArrayType(types.StringType())
    return types.StructField(field.name, own, metadata={STORED_AS: stored_as} if stored_as else {})
