"""Values as text, and text as values in the spellings that programs write. Any other spelling gives NULL."""

from sqlglot import exp

from twyman.engines.cells.text import FALSE, MISSING, PADDING, TRUE
from twyman.engines.cells.times import EPOCH_SECONDS, PACKED_CLOCKS
from twyman.engines.remote.dialect import Dialect
from twyman.engines.remote.kinds import Kind
from twyman.query import sql

_NUMBER = r"(?i)^(?:[-+]?(?:(?:\d+[.]?\d*|[.]\d+)(?:e[-+]?\d+)?|inf|infinity)|nan)$"
_DATE, _TIME = r"^\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(?::\d\d(?:[.]\d+)?)?"
_OFFSET = r"(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?)"


def trimmed(text: exp.Expr) -> exp.Expr:
    return exp.Trim(this=text, expression=sql.lit(PADDING))


def is_missing(text: exp.Expr) -> exp.Expr:
    return sql.among(exp.Lower(this=trimmed(sql.coalesce(text, ""))), MISSING)


def written(dialect: Dialect, value: exp.Expr, kind: Kind | None) -> exp.Expr:
    """As DuckDB casts it to text."""
    if kind is Kind.FLOAT:
        whole = dialect.form("joined", dialect.form("whole text", value), ".0")
        return sql.case((_is_whole(value, 1e16), whole), otherwise=dialect.form("float text", value))
    if kind is Kind.INSTANT:
        return dialect.form("joined", dialect.form("text", clock(dialect, dialect.form("count", value), "UTC")), "+00")
    return dialect.form("text", value)


def stored_text(dialect: Dialect, value: exp.Expr, kind: Kind, padded: exp.Expr | None = None) -> exp.Expr:
    """`As.TEXT`: a whole number has no `.0`, and NaN is missing."""
    if kind not in (Kind.FLOAT, Kind.DECIMAL):
        return written(dialect, value, kind)
    is_number = sql.cast(value, "double").neq(sql.cast(sql.lit("NaN"), "double"))
    fraction = dialect.form("float text" if kind is Kind.FLOAT else "text", padded or value)
    return sql.case((_is_whole(value, 1e38), dialect.form("whole text", value)), (is_number, fraction))


def plain_number(dialect: Dialect, text: exp.Expr) -> exp.Expr:
    return sql.case((_matches(text, _NUMBER), dialect.as_it_is(sql.cast(text, "double"))))


def number(dialect: Dialect, text: exp.Expr, mark: str | None) -> exp.Expr:
    # Among decimal commas a point separates thousands, which is refused with the other dressings.
    digits = exp.Anonymous(this="translate", expressions=[text, sql.lit(",."), sql.lit("._")]) if mark == "," else text
    return sql.coalesce(plain_number(dialect, trimmed(digits)), _word(text, sql.lit(1.0), sql.lit(0.0)))


def truth(text: exp.Expr, as_number: exp.Expr) -> exp.Expr:
    digit = sql.case((as_number.eq(1), exp.true()), (as_number.eq(0), exp.false()))
    return sql.coalesce(_word(text, exp.true(), exp.false()), digit)


def instant(dialect: Dialect, text: exp.Expr, zone: str) -> exp.Expr:
    """Of a time in ISO 8601, in microseconds since 1970."""
    local = from_clock(dialect, dialect.form("written clock", text), zone)
    return sql.case(
        (_matches(text, f"{_DATE}{_TIME}{_OFFSET}$"), dialect.form("count", dialect.form("written instant", text))),
        (_matches(text, f"{_DATE}(?:{_TIME})?$"), local),
    )


def counted(dialect: Dialect, count: exp.Expr, exact: exp.Expr) -> exp.Expr:
    """Of a count of seconds or their thousandths since 1970, given as a double and as a whole number."""
    first, last = float(EPOCH_SECONDS.start), float(EPOCH_SECONDS.stop)
    return sql.case(
        (sql.any_of([count.between(PACKED_CLOCKS.start, PACKED_CLOCKS.stop), count > sql.lit(9e18)]), exp.Null()),
        (count >= sql.lit(last * 1e6), dialect.form("whole quotient", exact, 1000)),
        *(
            (count >= sql.lit(least), dialect.form("nearest", count * sql.lit(scale)))
            for least, scale in ((last * 1e3, 1.0), (last, 1e3), (first, 1e6))
        ),
    )


def from_clock(dialect: Dialect, value: exp.Expr, zone: str) -> exp.Expr:
    """A time that the clocks showed twice is the later one."""
    return dialect.form("clock count", value) if zone == "UTC" else dialect.form("local count", value, zone)


def clock(dialect: Dialect, microseconds: exp.Expr, zone: str) -> exp.Expr:
    in_utc = dialect.form("counted clock", microseconds)
    return in_utc if zone == "UTC" else dialect.form("local clock", in_utc, zone)


def _is_whole(value: exp.Expr, below: float) -> exp.Expr:
    return sql.all_of([exp.Abs(this=value) < sql.lit(below), exp.Paren(this=value).eq(exp.Floor(this=value))])


def _word(text: exp.Expr, true: exp.Expr, false: exp.Expr) -> exp.Expr:
    word = exp.Lower(this=trimmed(text))
    return sql.case((sql.among(word, TRUE), true), (sql.among(word, FALSE), false))


def _matches(text: exp.Expr, pattern: str) -> exp.Expr:
    return exp.RegexpLike(this=text, expression=sql.lit(pattern))
