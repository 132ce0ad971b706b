"""Arithmetic as DuckDB does it: infinity or NaN where other engines stop or give NULL."""

from sqlglot import exp

from twyman.engines.remote.dialect import Dialect, Rule
from twyman.engines.remote.kinds import Kind, kind_of
from twyman.query import sql

_LARGEST_EXPONENT, _SMALLEST_EXPONENT = 709.78, -745.0
_SPLITTER = 2**27 + 1


def _double(value: exp.Expr | str) -> exp.Expr:
    return sql.cast(sql.lit(value), "double")


def _quotient(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    """The top is written once, so that a chain of divisions grows only with its length."""
    top, bottom = _double(node.this), node.expression
    if bottom.is_number and bottom.to_py():
        return dialect.form("quotient", top, bottom)
    factor = (
        exp.case(exp.Paren(this=_double(bottom).eq(0))).when(exp.true(), _double("Infinity")).when(exp.false(), "1")
    )
    divisor = sql.coalesce(exp.Nullif(this=_double(bottom), expression=sql.lit(0)), 1)
    return dialect.form("quotient", exp.Mul(this=top, expression=factor), divisor)


def _whole_quotient(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    if kind_of(node) in (Kind.FLOAT, Kind.DECIMAL):
        return dialect.form("quotient", _double(node.this), node.expression)
    return dialect.form("whole quotient", node.this, node.expression)


def _remainder(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    if kind_of(node) is not Kind.FLOAT:
        return None
    top, bottom = _double(node.this), _double(node.expression)
    return sql.case((bottom.eq(0), _double("NaN")), otherwise=dialect.form("remainder", top, bottom))


def _logarithm(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    if kind_of(node.this) is None:
        return None
    value = _double(node.this)
    odd = (value.eq(0), _double("-Infinity")), (value < 0, _double("NaN"))
    return sql.case(*odd, otherwise=dialect.as_it_is(exp.Ln(this=value)))


def _based_logarithm(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    base, value = (node.this, node.expression) if node.expression else (sql.lit(10), node.this)
    if base != sql.lit(10):
        return exp.Div(this=exp.Ln(this=value), expression=exp.Ln(this=base))
    # A quotient of logarithms is just under 3 for 1000.
    exact = exp.Anonymous(this="log10", expressions=[_double(value)])
    return sql.case((_double(value) > 0, exact), otherwise=exp.Ln(this=value))


def _root(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    value = _double(node.this)
    return sql.case((value < 0, _double("NaN")), otherwise=dialect.as_it_is(exp.Sqrt(this=value)))


def _exponential(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    value = _double(node.this)
    ends = (value > sql.lit(_LARGEST_EXPONENT), value * _double("Infinity")), (value < sql.lit(_SMALLEST_EXPONENT), 0.0)
    return sql.case(*ends, otherwise=dialect.as_it_is(exp.Exp(this=value)))


def _power(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    base, power = _double(node.this), _double(node.expression)
    return sql.case(
        (sql.all_of([base.eq(0), power < 0]), _double("Infinity")),
        (sql.all_of([base < 0, power.neq(exp.Floor(this=power))]), _double("NaN")),
        otherwise=dialect.as_it_is(exp.Pow(this=base, expression=power)),
    )


def _whole(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    if kind_of(node.this) is Kind.INTEGER:
        return exp.Paren(this=node.this)
    return dialect.form("floor" if isinstance(node, exp.Floor) else "ceiling", node.this)


def _rounded(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    """Exact halves go away from zero. The double 2.675 is under its half, though scaling it rounds up to 267.5."""
    places = node.args.get("decimals") or sql.lit(0)
    if kind_of(node.this) is not Kind.FLOAT:
        return None
    if not places.is_int:
        raise dialect.refusal("round to a number of places that is not a constant")
    size, scale = exp.Abs(this=node.this), sql.lit(10.0 ** abs(places.to_py()))
    scaled = size * scale if places.to_py() > 0 else size / scale
    whole = exp.Floor(this=scaled)
    past_half: exp.Expr = scaled - whole - sql.lit(0.5)
    if places.to_py() > 0:  # the two halves of its digits have exact products
        high = size * _SPLITTER - (size * _SPLITTER - size)
        past_half = past_half + (high * scale - scaled + (size - high) * scale)
    rounded = (whole + sql.flag(past_half >= 0)) * exp.Sign(this=node.this)
    return exp.Paren(this=rounded / scale if places.to_py() > 0 else rounded * scale)


RULES: dict[type[exp.Expr], Rule] = {
    exp.Div: _quotient,
    exp.IntDiv: _whole_quotient,
    exp.Mod: _remainder,
    exp.Ln: _logarithm,
    exp.Log: _based_logarithm,
    exp.Sqrt: _root,
    exp.Exp: _exponential,
    exp.Pow: _power,
    exp.Floor: _whole,
    exp.Ceil: _whole,
    exp.Round: _rounded,
}
