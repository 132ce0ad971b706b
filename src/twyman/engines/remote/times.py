"""Dates and times as DuckDB treats them. No form reads the session's time zone."""

from sqlglot import exp

from twyman.engines.remote.dialect import Dialect, Rule, verbatim
from twyman.engines.remote.kinds import Kind, kind_of
from twyman.query import sql
from twyman.query.units import DAY

_MICROSECONDS = {"millisecond": 10**3, "second": 10**6, "minute": DAY // 1440, "hour": DAY // 24, "day": DAY}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_FIELDS = ("year", "quarter", "month", "week", "day", "doy", "hour", "minute", "second")  # alike on every engine
_SYNONYMS = {"dayofweek": "dow", "weekday": "dow", "dayofweekiso": "isodow", "dayofyear": "doy", "dayofmonth": "day"}
_FIRST_MONDAY = 4 * DAY


def _clock(dialect: Dialect, value: exp.Expr) -> exp.Expr:
    return value if kind_of(value) is Kind.CLOCK else dialect.form("as clock", value)


def _unit(name: str) -> str:
    word = name.lower().removesuffix("s")
    return _SYNONYMS.get(word, word)


def _field(dialect: Dialect, unit: str, value: exp.Expr) -> exp.Expr:
    if unit == "epoch":
        is_span = kind_of(value) is Kind.SPAN
        count = dialect.form("span count", value) if is_span else dialect.form("clock count", _clock(dialect, value))
        return count / sql.lit(1e6)
    if kind_of(value) is Kind.SPAN:
        raise dialect.refusal(f"the {unit} of an interval")
    if unit in ("dow", "isodow"):
        weekday = dialect.form("weekday", _clock(dialect, value))
        return exp.Paren(this=weekday % 7) if unit == "dow" else weekday
    if unit not in _FIELDS:
        raise dialect.refusal(f"the {unit} of a time")
    return dialect.form("field", verbatim(unit), _clock(dialect, value))


def _floored(dialect: Dialect, value: exp.Expr, size: int, origin: int = 0) -> exp.Expr:
    count = dialect.form("clock count", _clock(dialect, value))
    return exp.Paren(this=count - ((count - origin) % size + size) % size)


def _truncated(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    unit = _unit(node.args["unit"].name)
    if unit in _MONTHS:
        return dialect.form("first day", _clock(dialect, node.this), unit)
    if unit == "week":
        return dialect.form("counted clock", _floored(dialect, node.this, 7 * DAY, _FIRST_MONDAY))
    if unit not in _MICROSECONDS:
        raise dialect.refusal(f"date_trunc to a {unit}")
    return dialect.form("counted clock", _floored(dialect, node.this, _MICROSECONDS[unit]))


def _boundaries(dialect: Dialect, unit: str, end: exp.Expr, start: exp.Expr) -> exp.Expr:
    """`date_diff` counts the boundaries that are crossed."""
    if unit == "week":
        return dialect.form("whole quotient", _boundaries(dialect, "day", end, start), 7)
    if unit in _MICROSECONDS:
        size = _MICROSECONDS[unit]
        return dialect.form("whole quotient", _floored(dialect, end, size) - _floored(dialect, start, size), size)
    if unit not in _MONTHS:
        raise dialect.refusal(f"date_diff in {unit}s")
    months = [_field(dialect, "year", each) * 12 + _field(dialect, "month", each) - 1 for each in (end, start)]
    later, earlier = (dialect.form("whole quotient", each, _MONTHS[unit]) for each in months)
    return exp.Paren(this=later - earlier)


def _difference(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    is_days = kind_of(node.expression) is Kind.DATE and kind_of(node.this) is Kind.DATE
    return _boundaries(dialect, "day", node.this, node.expression) if is_days else None


def _own_field(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    return _field(dialect, _unit(node.key), node.this)


RULES: dict[type[exp.Expr], Rule] = {
    **dict.fromkeys(
        (exp.Year, exp.Month, exp.Week, exp.Day, exp.Hour, exp.Minute, exp.DayOfWeek, exp.DayOfWeekIso), _own_field
    ),
    exp.Extract: lambda dialect, node: _field(dialect, _unit(node.name), node.expression),
    exp.TimeToUnix: lambda dialect, node: _field(dialect, "epoch", node.this),
    exp.Date: lambda _, node: sql.cast(node.this, "date"),
    exp.DateTrunc: _truncated,
    exp.TimestampTrunc: _truncated,
    exp.DateDiff: lambda dialect, node: _boundaries(dialect, _unit(node.args["unit"].name), node.this, node.expression),
    exp.Sub: _difference,
}
