"""Spark's SQL. It means the same under any time zone, and with ANSI mode on or off."""

from sqlglot import exp

from twyman.engines.remote import rules
from twyman.engines.remote.dialect import Dialect, Rule, verbatim
from twyman.engines.remote.native import IN_ORDER
from twyman.query import sql

_EPOCH, _MICROSECOND = "TIMESTAMP_NTZ '1970-01-01 00:00:00'", "INTERVAL '0.000001' SECOND"
_COUNT = f"(({{0}}) - {_EPOCH}) DIV {_MICROSECOND}"
# Of a time that the clocks showed twice Spark takes the earlier. The offset of three hours on gives the later.
_LATER = "convert_timezone({1}, 'UTC', {0} + INTERVAL 3 HOURS) - INTERVAL 3 HOURS"
_IN_UTC = f"IF(convert_timezone('UTC', {{1}}, {_LATER}) = {{0}}, {_LATER}, convert_timezone({{1}}, 'UTC', {{0}}))"
_LANES = 256  # in which units are numbered side by side

_FORMS = {
    "quotient": "{0} / ({1})",
    "whole quotient": "({0}) DIV ({1})",
    "remainder": "{0} % {1}",
    # Spark's own give a BIGINT, so NaN would become 0.
    "floor": "IF(abs({0}) < 4e15, floor({0}), {0})",
    "ceiling": "IF(abs({0}) < 4e15, ceil({0}), {0})",
    "nearest": "CAST(IF(typeof({0}) LIKE 'decimal%', round({0}), rint({0})) AS BIGINT)",
    "hexadecimal": "CAST(conv({0}, 16, 10) AS BIGINT)",
    "text": "try_cast({0} AS STRING)",  # without ANSI mode, a cast writes a small decimal with an exponent
    "whole text": "CAST(CAST({0} AS DECIMAL(38, 0)) AS STRING)",
    "float text": r"""CASE WHEN abs({0}) >= 1e-4 AND abs({0}) < 1e16 AND contains(CAST({0} AS STRING), 'E')
        THEN rtrim('0', CAST(CAST(CAST({0} AS STRING) AS DECIMAL(38, 22)) AS STRING))
        ELSE replace(regexp_replace(regexp_replace(regexp_replace(CAST({0} AS STRING), '([.]0)?E', 'e+'),
        'e[+]-([0-9])$', 'e-0$1'), '[+]-', '-'), 'Infinity', 'inf') END""",
    "joined": "concat({0}, {1})",
    # Java folds these letters by their neighbours, or into two.
    "lower": "IF(octet_length({0}) = length({0}), lower({0}), lower(translate({0}, 'İΣ', 'iσ')))",
    # Trimming a list of characters is slow, and ASCII has one space.
    "folded": "IF(octet_length({0}) = length({0}), lower(trim({0})), lower(translate({1}, 'İΣ', 'iσ')))",
    "upper": "upper(translate({0}, 'ß', 'ẞ'))",
    "trim both": "TRIM(BOTH {1} FROM {0})",
    "trim leading": "TRIM(LEADING {1} FROM {0})",
    "trim trailing": "TRIM(TRAILING {1} FROM {0})",
    "like": "({0}) LIKE ({1}) ESCAPE {2}",
    "contains": "contains({0}, {1})",
    "ends with": "endswith({0}, {1})",
    "left": "left({0}, IF({1} < 0, length({0}) + {1}, {1}))",
    "right": "right({0}, IF({1} < 0, length({0}) + {1}, {1}))",
    "matches": "regexp_like({0}, {1})",
    "extract": "regexp_extract({0}, {1}, {2})",
    "json": "{0}",
    "md5": "md5({0})",
    "sha256": "sha2({0}, 256)",
    "as clock": "CAST({0} AS TIMESTAMP_NTZ)",
    "count": "unix_micros({0})",
    "clock count": _COUNT,
    "span count": f"({{0}}) DIV {_MICROSECOND}",
    "local count": _COUNT.replace("{0}", _IN_UTC),
    "counted clock": f"{_EPOCH} + ({{0}}) * {_MICROSECOND}",
    "local clock": "convert_timezone('UTC', {1}, {0})",
    "written clock": "try_cast({0} AS TIMESTAMP_NTZ)",
    # With an offset, Spark needs the seconds.
    "written instant": "try_cast(regexp_replace({0}, '^(.{{16}})(?!:)', '$1:00') AS TIMESTAMP_LTZ)",
    "field": "CAST(floor(EXTRACT({0} FROM {1})) AS BIGINT)",
    "weekday": "CAST(weekday(CAST({0} AS DATE)) + 1 AS BIGINT)",
    "first day": "CAST(trunc(CAST({0} AS DATE), {1}) AS TIMESTAMP_NTZ)",
    "fail": "CAST(raise_error({0}) AS BOOLEAN)",
}
_PATTERNS = {"$": r"\z", "ignore case": "(?iu)"}


def _literal(_: Dialect, node: exp.Expr) -> exp.Expr | None:
    """Spark would put a setting or an environment variable in the place of `${name}`."""
    return verbatim(node.sql("spark").replace("${", r"\u0024{")) if node.is_string and "${" in node.name else None


def _lower(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    inner = node.this
    if isinstance(inner, exp.Trim) and node == sql.folded(inner.this.copy()) and not inner.this.is_string:
        return dialect.form("folded", inner.this, inner)
    return rules.RULES[exp.Lower](dialect, node)


def _numbered(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    """Row numbers that a task gives alike each time that it is run."""
    assert isinstance(node, exp.Select)
    windows = [(column, column.find(exp.Window)) for column in node.expressions]
    found = next((window for _, window in windows if window and _is_arbitrary(window)), None)
    if found is None:
        return None
    source, changed = node.args["from_"].this, {}
    if not found.args.get("order") and (ordered := source.this.meta.get(IN_ORDER)):
        places = [sql.col(name) for name in ordered.named_selects if name.startswith("place")]
        number = sql.over(exp.RowNumber(), order=places)
        changed["from_"] = exp.From(this=sql.subquery(ordered, source.alias))
    else:  # any numbering will do, so no one task needs to see every row
        keys = [column.unalias() for column, window in windows if window is None]
        keys = [key for key, column in zip(keys, windows, strict=False) if column[0].alias_or_name == "id"] + keys
        lane = verbatim(f"pmod(xxhash64({dialect.sql(keys[0])}), {_LANES})")
        number = exp.Paren(this=(sql.over(exp.RowNumber(), [lane], keys) - 1) * _LANES + lane + 1)
    columns = [column.transform(lambda each: number if each == found else each) for column in node.expressions]
    return exp.Select(**node.args | changed | {"expressions": columns})


def _is_arbitrary(window: exp.Window) -> bool:
    return isinstance(window.this, exp.RowNumber) and not window.find(exp.Column)


_RULES: dict[type[exp.Expr], Rule] = {exp.Literal: _literal, exp.Lower: _lower, exp.Select: _numbered}
SPARK = Dialect("spark", "Spark", _FORMS, rules.RULES | _RULES, _PATTERNS)
