"""Every operation whose meaning differs from DuckDB's on some engine, with casts and orders here."""

from sqlglot import exp

from twyman.engines.remote import cells, numbers, texts, times
from twyman.engines.remote.dialect import Dialect, Rule
from twyman.engines.remote.kinds import NUMBERS, Kind, kind_of, kind_of_type
from twyman.query import sql


def _cast(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    value, to = node.this, node.args["to"]
    source, target = kind_of(value), kind_of_type(to)
    if isinstance(value, exp.DPipe) and value.this == sql.lit("0x"):
        return dialect.form("hexadecimal", value.expression)
    if target is Kind.TEXT:
        return cells.written(dialect, value, source)
    if source is Kind.TEXT and not (value.is_string and target in NUMBERS):
        return _from_text(dialect, node, target)
    if target in (Kind.CLOCK, Kind.INSTANT):
        return dialect.form("as clock", value)
    if source is Kind.BOOLEAN and target in NUMBERS:
        return exp.Cast(this=dialect.as_it_is(sql.cast(value, "int")), to=to)
    if source in NUMBERS and target is Kind.BOOLEAN:
        return exp.Paren(this=exp.Paren(this=value).neq(0))
    if source in (Kind.FLOAT, Kind.DECIMAL) and target is Kind.INTEGER:
        whole = dialect.as_it_is(value) if isinstance(value, exp.Floor | exp.Ceil) else dialect.form("nearest", value)
        return dialect.as_it_is(type(node)(this=whole, to=to))
    return None


def _from_text(dialect: Dialect, node: exp.Expr, target: Kind) -> exp.Expr:
    text = cells.trimmed(node.this)
    if target is Kind.INTEGER:  # through a decimal, which keeps every digit and rounds halves away from zero
        digits = dialect.as_it_is(sql.cast(text, "decimal(38, 0)"))
        value = sql.case((sql.not_null(cells.plain_number(dialect, text)), digits))
    elif target in NUMBERS:
        value = cells.plain_number(dialect, text)
    elif target is Kind.BOOLEAN:
        value = cells.truth(text, cells.plain_number(dialect, text))
    elif target is Kind.INSTANT:
        value = cells.clock(dialect, cells.instant(dialect, text, "UTC"), "UTC")
    else:
        value = sql.case((sql.not_null(cells.instant(dialect, text, "UTC")), dialect.form("written clock", text)))
    if not isinstance(node, exp.TryCast) and node.this.is_string:  # an engine may work a constant refusal out early
        value = dialect.form("as clock", node.this) if target in (Kind.DATE, Kind.CLOCK) else value
    elif not isinstance(node, exp.TryCast):
        message = dialect.form("joined", "a cast cannot convert ", node.this)
        value = sql.case((sql.any_of([sql.is_null(text), sql.not_null(value), dialect.form("fail", message)]), value))
    return value if target in (Kind.CLOCK, Kind.INSTANT) else dialect.as_it_is(exp.Cast(this=value, to=node.args["to"]))


def _order(_: Dialect, node: exp.Expr) -> exp.Expr | None:
    if all(isinstance(key, exp.Ordered) for key in node.expressions):
        return None
    keys = [
        key if isinstance(key, exp.Ordered) else exp.Ordered(this=key, nulls_first=False) for key in node.expressions
    ]
    return exp.Order(expressions=keys)


RULES: dict[type[exp.Expr], Rule] = {
    **numbers.RULES,
    **texts.RULES,
    **times.RULES,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Order: _order,
}
