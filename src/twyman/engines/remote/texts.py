"""Text as DuckDB treats it: ordered by its bytes, and folded letter by letter in any language."""

from sqlglot import exp

from twyman.engines.remote import patterns
from twyman.engines.remote.dialect import Dialect, Rule
from twyman.engines.remote.kinds import Kind, kind_of
from twyman.query import sql

# What DuckDB's trim removes: Unicode's space separators.
_SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_WHOLE_TEXT = 2**30


def _text(value: exp.Expr) -> exp.Expr:
    return value if kind_of(value) in (Kind.TEXT, None) else sql.cast(value, "text")


def _count(value: exp.Expr) -> exp.Expr:
    return value if value.is_int else sql.cast(value, "int")


def _lower(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    inner = node.this
    if isinstance(inner, exp.Trim) and not inner.expression and inner.this.is_string and inner.this.name.isascii():
        return sql.lit(inner.this.name.strip(" ").lower())
    return dialect.form("lower", inner)


def _trim(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    side = str(node.args.get("position") or "both").lower()
    return dialect.form(f"trim {side}", node.this, node.expression or _SPACES)


def _like(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    """DuckDB has no escape character unless one is named."""
    test, escape = (node.this, node.expression) if isinstance(node, exp.Escape) else (node, None)
    text, pattern = test.this, test.expression
    if isinstance(test, exp.ILike):
        text, pattern = exp.Lower(this=text), exp.Lower(this=pattern)
    if escape is None:
        pattern = exp.Replace(this=pattern, expression=sql.lit("!"), replacement=sql.lit("!!"))
    matches = dialect.form("like", text, pattern, escape or "!")
    return exp.Paren(this=exp.Not(this=matches)) if test.args.get("negate") else matches


def _pattern(dialect: Dialect, node: exp.Expr) -> str:
    pattern, options = node.expression, node.args.get("flag") or node.args.get("options") or node.args.get("parameters")
    if not pattern.is_string or (options and not options.is_string):
        raise dialect.refusal("a regular expression that is not a constant")
    whole = rf"\A(?:{pattern.name.removeprefix('(?i)')})\z"
    written = (
        "(?i)" * pattern.name.startswith("(?i)") + whole if isinstance(node, exp.RegexpFullMatch) else pattern.name
    )
    return patterns.translated(dialect, written, options.name if options else "")


def _matches(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    return dialect.form("matches", node.this, _pattern(dialect, node))


def _extract(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    return dialect.form("extract", node.this, _pattern(dialect, node), _count(node.args.get("group") or sql.lit(0)))


def _substring(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    """A negative start counts from the end, and a negative length runs backwards."""
    start, length = node.args["start"], node.args.get("length") or sql.lit(_WHOLE_TEXT)
    if all(each.is_int and each.to_py() > 0 for each in (start, length)):
        return None
    start, length = _count(start), _count(length)
    place = sql.case((start < 0, exp.Length(this=node.this) + start + 1), otherwise=start)
    first = sql.case((length < 0, place + length), otherwise=place)
    size = exp.Abs(this=length) + sql.least(first - 1, sql.lit(0))
    part = exp.Substring(this=node.this, start=sql.greatest(first, sql.lit(1)), length=sql.greatest(size, sql.lit(0)))
    return sql.case((sql.not_null(exp.Paren(this=start + length)), dialect.as_it_is(part)))


def _part(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    delimiter, place = node.args["delimiter"], _count(node.args["part_index"])
    if delimiter == sql.lit(""):
        raise dialect.refusal("split_part with an empty separator")
    return dialect.as_it_is(exp.SplitPart(this=node.this, delimiter=delimiter, part_index=place))


def _joined(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    """`concat` passes over NULL, and `||` does not."""
    parts = [_text(each) for each in node.iter_expressions()]
    joined, *rest = [sql.coalesce(each, "") for each in parts] if node.args.get("coalesce") else parts
    for each in rest:
        joined = dialect.form("joined", joined, each)
    return joined


def _from_json(dialect: Dialect, node: exp.Expr) -> exp.Expr:
    member = exp.JSONExtractScalar(this=dialect.form("json", node.this), expression=node.expression)
    return dialect.form("text", dialect.as_it_is(member))


def _form(key: str) -> Rule:
    return lambda dialect, node: dialect.form(key, *node.iter_expressions())


RULES: dict[type[exp.Expr], Rule] = {
    exp.Lower: _lower,
    exp.Upper: _form("upper"),
    exp.Trim: _trim,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Escape: _like,
    exp.RegexpLike: _matches,
    exp.RegexpFullMatch: _matches,
    exp.RegexpExtract: _extract,
    exp.Contains: _form("contains"),
    exp.EndsWith: _form("ends with"),
    exp.Left: lambda dialect, node: dialect.form("left", node.this, _count(node.expression)),
    exp.Right: lambda dialect, node: dialect.form("right", node.this, _count(node.expression)),
    exp.Substring: _substring,
    exp.SplitPart: _part,
    exp.Concat: _joined,
    exp.DPipe: _joined,
    exp.JSONExtractScalar: _from_json,
    exp.MD5: _form("md5"),
    exp.SHA2: lambda dialect, node: dialect.form("sha256", node.this),
}
