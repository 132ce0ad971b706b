"""The columns of a Spark schema, with the fields of its structs."""

from collections.abc import Iterator, Mapping

from pyspark.sql import types
from sqlglot import exp

from twyman.engines.cells.text import trimmed
from twyman.engines.remote.dialect import verbatim
from twyman.engines.remote.kinds import Kind
from twyman.engines.remote.native import Leaf
from twyman.engines.spark.dialect import SPARK
from twyman.errors import InputError
from twyman.query import sql

STORED_AS = "twyman"  # in the metadata of a field that Spark can read only as a number or as bytes

_KINDS: dict[type | tuple[type, ...], Kind] = {
    (types.StringType, types.CharType, types.VarcharType, types.BinaryType, types.NullType): Kind.TEXT,
    types.IntegralType: Kind.INTEGER,
    types.DecimalType: Kind.DECIMAL,
    types.FractionalType: Kind.FLOAT,
    types.BooleanType: Kind.BOOLEAN,
    types.DateType: Kind.DATE,
    types.TimestampNTZType: Kind.CLOCK,
    types.TimestampType: Kind.INSTANT,
}


def leaves(schema: types.StructType, prefix: str = "", parent: exp.Expr | None = None) -> Iterator[Leaf]:
    for field in schema.fields:
        name, part = prefix + trimmed(field.name), exp.to_identifier(field.name, quoted=True)
        if "${" in name:  # Spark would put a setting in its place
            raise InputError(f"Spark cannot name the column '{name}' in a query. Rename it.")
        value = exp.Dot(this=parent, expression=part) if parent else exp.Column(this=part)
        if isinstance(field.dataType, types.StructType):
            yield from leaves(field.dataType, f"{name}.", value)
        else:
            kind = next((kind for each, kind in _KINDS.items() if isinstance(field.dataType, each)), Kind.OTHER)
            yield _converted(name, value, field.metadata) or Leaf(name, value, kind)


def _converted(name: str, value: exp.Expr, metadata: Mapping[str, object]) -> Leaf | None:
    microseconds = SPARK.form("whole quotient", value, 1000)
    match metadata.get(STORED_AS):
        case "clock":
            return Leaf(name, SPARK.form("counted clock", microseconds), Kind.CLOCK)
        case "instant":
            return Leaf(name, exp.Anonymous(this="timestamp_micros", expressions=[microseconds]), Kind.INSTANT)
        case "uuid":
            digits = verbatim(f"lower(hex({SPARK.sql(value)}))")
            groups = [digits, sql.lit("(.{8})(.{4})(.{4})(.{4})"), sql.lit("$1-$2-$3-$4-")]
            return Leaf(name, exp.Anonymous(this="regexp_replace", expressions=groups), Kind.TEXT)
        case "null":
            return Leaf(name, exp.Null(), Kind.TEXT)
    return None
