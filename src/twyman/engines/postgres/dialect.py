"""PostgreSQL's SQL."""

import re

from sqlglot import exp

from twyman.engines.remote import rules
from twyman.engines.remote.dialect import Dialect, verbatim
from twyman.engines.remote.kinds import Kind, kind_of
from twyman.query import sql

# Each folds the letters of every language. A server has those that its version and its system provide.
UNICODE_COLLATIONS = ("pg_c_utf8", "C.utf8", "C.UTF-8", "und-x-icu", "default")

# PostgreSQL takes these zones' names for abbreviations, which have no summer time.
_ZONES = {"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}
_ZONE = "CASE {1} " + " ".join(f"WHEN '{short}' THEN '{place}'" for short, place in _ZONES.items()) + " ELSE {1} END"
# A double holds a count of microseconds exactly until 2106, and is much quicker than the numeric of EXTRACT.
_COUNT = "CAST(date_part('epoch', {0}) * 1000000 AS bigint)"
_FINITE_COUNT = f"CASE WHEN isfinite({{0}}) THEN {_COUNT} END"
_MICROSECONDS = r"regexp_replace({0}, '(?<=[.][0-9][0-9][0-9][0-9][0-9][0-9])[0-9]+', '')"  # a cast would round

_FORMS = {
    "quotient": "{0} / ({1})",
    "whole quotient": "({0}) / ({1})",
    # In two halves of the divisor, whose products are exact. A quotient that was rounded up is then put right.
    "remainder": """SELECT CASE WHEN r * sign(a) < 0 THEN r + abs(b) * sign(a) ELSE r END
        FROM (SELECT {0} AS a, {1} AS b OFFSET 0) operands,
        LATERAL (SELECT trunc(a / b) AS times, b * 134217729 - (b * 134217729 - b) AS high) halves,
        LATERAL (SELECT a - times * high - times * (b - high) AS r) rest""",
    "floor": "floor({0})",
    "ceiling": "ceil({0})",
    "nearest": "CAST({0} AS bigint)",
    "hexadecimal": "CAST(CAST('x' || lpad({0}, 16, '0') AS bit(64)) AS bigint)",
    "text": 'CAST({0} AS text) COLLATE "C"',
    "whole text": """CASE WHEN abs({0}) < 9e18 THEN CAST(CAST({0} AS bigint) AS text)
        ELSE CAST(trunc(CAST({0} AS numeric)) AS text) END COLLATE "C\"""",
    "float text": """replace(CAST({0} AS text), 'Infinity', 'inf') COLLATE "C\"""",
    "joined": "{0} || {1}",
    "trim both": "btrim({0}, {1})",
    "trim leading": "ltrim({0}, {1})",
    "trim trailing": "rtrim({0}, {1})",
    "like": "({0}) LIKE ({1}) ESCAPE {2}",
    "contains": "strpos({0}, {1}) > 0",
    "ends with": "right({0}, length({1})) = {1}",
    "left": "left({0}, {1})",
    "right": "right({0}, {1})",
    "json": "CAST({0} AS json)",
    "md5": 'md5({0}) COLLATE "C"',
    "sha256": "encode(sha256(convert_to({0}, 'UTF8')), 'hex')",
    "as clock": "CAST({0} AS timestamp)",
    "count": _FINITE_COUNT,
    "clock count": _FINITE_COUNT,
    "span count": _COUNT,
    "local count": _FINITE_COUNT.replace("'epoch', {0}", f"'epoch', timezone({_ZONE}, {{0}})"),
    "counted clock": "TIMESTAMP '1970-01-01' + ({0}) * INTERVAL '1 microsecond'",
    "local clock": f"timezone({_ZONE}, timezone('UTC', {{0}}))",
    "written clock": f"CAST({_MICROSECONDS} AS timestamp)",
    "written instant": f"CAST({_MICROSECONDS} AS timestamptz)",
    "field": "CAST(floor(EXTRACT({0} FROM {1})) AS bigint)",
    "weekday": "CAST(EXTRACT(isodow FROM {0}) AS bigint)",
    "first day": "date_trunc({1}, {0})",
    "fail": "CAST({0} AS boolean)",  # SQL cannot raise an error, but this one quotes the text
}
_PATTERNS = {r"\b": r"\y", r"\B": r"\Y", r"\z": r"\Z", "ignore case": "(?i)"}


def dialect(collation: str) -> Dialect:
    """`collation` is one of `UNICODE_COLLATIONS`. ICU folds a few letters by their neighbours, or into two."""
    unicode = f'COLLATE "{collation}"'

    def folding(function: str, special: str) -> str:
        return f"""CASE WHEN octet_length({{0}}) = length({{0}}) THEN {function}(({{0}}) COLLATE "C")
            ELSE {function}(translate({{0}}, {special}) {unicode}) COLLATE "C" END"""

    forms = {
        "lower": folding("lower", "'İΣ', 'iσ'"),
        "upper": folding("upper", "'ß', 'ẞ'"),
        "matches": f"({{0}}) {unicode} ~ {{1}}",
        "extract": f"""CASE WHEN {{0}} IS NOT NULL THEN coalesce((regexp_match(({{0}}) {unicode},
            regexp_replace({{1}}, '^([(][?]i[)])?', '\\1(') || ')'))[{{2}} + 1], '') COLLATE "C" END""",
    }
    own = {exp.Literal: _literal, exp.RegexpExtract: _extract}
    return Dialect("postgres", "PostgreSQL", _FORMS | forms, rules.RULES | own, _PATTERNS)


def _literal(_: Dialect, node: exp.Expr) -> exp.Expr | None:
    """With an exponent it is still a numeric here."""
    return verbatim(f"CAST({node.name} AS float8)") if kind_of(node) is Kind.FLOAT else None


def _extract(dialect: Dialect, node: exp.Expr) -> exp.Expr | None:
    """PostgreSQL takes the longest match, where DuckDB takes the first that the pattern prefers."""
    pattern = re.sub(r"\\.|\[[^\]]*\]", "x", node.expression.name)
    choices = [group.split("|") for group in re.split(r"\(\?:|[()]", node.expression.name) if "|" in group]
    has_prefix = any(b.startswith(a) for each in choices for n, a in enumerate(each) for b in each[n + 1 :])
    if has_prefix or re.search(r"[*+?}]\?", pattern):
        raise dialect.refusal("regexp_extract with a lazy repeat, or with a choice that begins a later one,")
    return rules.RULES[exp.RegexpExtract](dialect, node)


def identifier(name: str) -> exp.Expr:
    return exp.to_identifier(name, quoted=True)


def member(document: exp.Expr, path: list[str]) -> exp.Expr:
    """The text at a path of a JSON column."""
    return exp.Anonymous(this="jsonb_extract_path_text", expressions=[sql.cast(document, "jsonb"), *map(sql.lit, path)])
