"""The types that decide what an operation means."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from sqlglot import exp

from twyman.query import expression
from twyman.query.relation import As


class Kind(Enum):
    """Of the numbers, a later one is wider."""

    BOOLEAN = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    TEXT = auto()
    SPAN = auto()
    DATE = auto()
    CLOCK = auto()  # a time without a zone
    INSTANT = auto()
    OTHER = auto()


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)

_READ = {As.TEXT: Kind.TEXT, As.NUMBER: Kind.FLOAT, As.BOOLEAN: Kind.BOOLEAN, As.CLOCK: Kind.CLOCK}
_GIVEN: dict[Kind, tuple[type[exp.Expr], ...]] = {
    Kind.BOOLEAN: expression.CONDITIONS,
    Kind.INTEGER: (
        exp.Length, exp.StrPosition, exp.Sign, exp.Extract, exp.Year, exp.Month, exp.Day, exp.Hour, exp.Minute,
        exp.Week, exp.DayOfWeek, exp.DayOfWeekIso, exp.DateDiff,
    ),
    Kind.FLOAT: (exp.Div, exp.Pow, exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.TimeToUnix),
    Kind.TEXT: expression.ON_TEXT,
    Kind.SPAN: (exp.Interval,),
    Kind.DATE: (exp.Date,),
    Kind.CLOCK: (exp.DateTrunc, exp.TimestampTrunc),
}  # fmt: skip
_AS_ITS_FIRST = (exp.Paren, exp.Neg, exp.Abs, exp.Floor, exp.Ceil, exp.Round, exp.Nullif)
_AS_ITS_WIDEST = (exp.Add, exp.Sub, exp.Mul, exp.Mod, exp.IntDiv, exp.Coalesce, exp.Least, exp.Greatest)


def kind_of(node: exp.Expr) -> Kind | None:
    """Known throughout a user's expression. It is None for our own columns, whose SQL is portable as it stands."""
    if isinstance(node, exp.Column):
        reading = node.meta.get(expression.READING)
        return reading and _READ.get(reading, Kind.INTEGER)
    if isinstance(node, exp.Literal):
        if node.is_string:
            return Kind.TEXT
        return Kind.INTEGER if node.is_int else Kind.FLOAT if "e" in node.name.lower() else Kind.DECIMAL
    if isinstance(node, exp.Cast):
        return kind_of_type(node.to)
    if isinstance(node, _AS_ITS_FIRST):
        return kind_of(node.this)
    if isinstance(node, exp.Case | exp.If):
        branches = [*(each.args["true"] for each in node.args.get("ifs", [node])), node.args.get("default")]
        return _widest([kind_of(each) for each in (*branches, node.args.get("false")) if each])
    if isinstance(node, _AS_ITS_WIDEST):
        kinds = [kind_of(each) for each in node.iter_expressions()]
        if isinstance(node, exp.Sub) and set(kinds) <= {Kind.DATE, Kind.CLOCK}:
            return Kind.SPAN if Kind.CLOCK in kinds else Kind.INTEGER
        return Kind.CLOCK if {Kind.DATE, Kind.SPAN} <= set(kinds) else _widest(kinds)
    if isinstance(node, exp.Extract) and node.name.lower() == "epoch":
        return Kind.FLOAT
    return next((kind for kind, operations in _GIVEN.items() if isinstance(node, operations)), None)


def kind_of_type(to: exp.DataType) -> Kind:
    families: dict[Kind, Iterable[Any]] = {
        Kind.BOOLEAN: ["boolean"],
        Kind.INTEGER: exp.DataType.INTEGER_TYPES,
        Kind.FLOAT: exp.DataType.FLOAT_TYPES,
        Kind.DECIMAL: exp.DataType.REAL_TYPES,
        Kind.TEXT: exp.DataType.TEXT_TYPES,
        Kind.DATE: ["date"],
        Kind.INSTANT: ["timestamptz"],
        Kind.CLOCK: ["timestamp", "timestampntz", "datetime"],
    }
    return next((kind for kind, types in families.items() if to.is_type(*types)), Kind.OTHER)


def _widest(kinds: list[Kind | None]) -> Kind | None:
    return max(filter(None, kinds), key=lambda kind: kind.value, default=None)
