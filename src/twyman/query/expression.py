"""A user's `where` or `value`: parsed, held to scalar SQL, and bound to typed columns."""

import sqlglot
from sqlglot import exp

from twyman.errors import InputError, suggest
from twyman.query import sql
from twyman.query.relation import As, Field, Holds, Relation, lookup

MAX_LENGTH = 100_000
MAX_DEPTH = 150

_NODES_A_CHARACTER = 5  # the parser tries some brackets in two ways, which doubles its work at each level
READING = "reading"  # in the `meta` of a bound column, so that an engine knows its type

_EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_COMPARISONS = (*_EQUALITIES, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_ON_FLAGS = (exp.And, exp.Or, exp.Not)
_ON_NUMBERS = (
    exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow, exp.Abs, exp.Sign, exp.Round,
    exp.Floor, exp.Ceil, exp.Sqrt, exp.Ln, exp.Log, exp.Exp,
)  # fmt: skip
_TEXT_TESTS = (exp.Like, exp.ILike, exp.StartsWith, exp.EndsWith, exp.Contains, exp.RegexpLike, exp.RegexpFullMatch)
ON_TEXT = (
    *_TEXT_TESTS, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Left, exp.Right, exp.Concat,
    exp.DPipe, exp.SplitPart, exp.StrPosition, exp.RegexpExtract, exp.JSONExtractScalar,
)  # fmt: skip
_ON_TIMES = (
    exp.Date, exp.DateTrunc, exp.TimestampTrunc, exp.Extract, exp.Year, exp.Month, exp.Day, exp.Hour, exp.Minute,
    exp.Week, exp.DayOfWeek, exp.DayOfWeekIso, exp.DateDiff, exp.TimeToUnix,
)  # fmt: skip
_PASSING = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Least, exp.Greatest)
_OTHERS = (
    exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Is, exp.Case, exp.If, exp.Cast, exp.DataType,
    exp.DataTypeParam, exp.Interval, exp.Var, exp.Escape, exp.JSONPath, exp.JSONPathRoot,
    exp.JSONPathKey, exp.JSONPathSubscript, exp.JSONPathWildcard,
)  # fmt: skip
_ALLOWED = (*_COMPARISONS, *_ON_FLAGS, *_ON_NUMBERS, *ON_TEXT, *_ON_TIMES, *_PASSING, *_OTHERS)
CONDITIONS = (*_COMPARISONS, *_ON_FLAGS, *_TEXT_TESTS, exp.Is, exp.Boolean, exp.Escape)
_NATURAL = {Holds.INTEGER: As.NUMBER, Holds.NUMBER: As.NUMBER, Holds.BOOLEAN: As.BOOLEAN, Holds.TIME: As.CLOCK}


class Reader:
    """Collects the fields that a source's expressions need, each under a name of ours."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        self.names: dict[Field, str] = {}
        self._spellings: dict[tuple[str, str], str] = {}

    def condition(self, text: str) -> sql.Expr:
        tree = parse(text)
        if not isinstance(tree.unnest(), (*CONDITIONS, exp.Column, exp.Case, exp.If, exp.Cast, exp.Coalesce)):
            raise InputError(f"`{text}` is not a condition. Write a test, such as event = 'purchase'.")
        return self._bind(tree, As.BOOLEAN)

    def number(self, text: str) -> sql.Expr:
        bound = self._bind(self._column_or_tree(text), As.NUMBER)
        if isinstance(bound, exp.Column):
            return bound
        if isinstance(bound.unnest(), CONDITIONS):
            bound = sql.case((bound, 1), (exp.Not(this=exp.Paren(this=bound.copy())), 0))
        return sql.cast(bound, "double")

    def anything(self, text: str) -> sql.Expr:
        return self._bind(self._column_or_tree(text), As.TEXT)

    def reading(self, node: sql.Expr) -> As | None:
        """How a bound column is read; None for any other node."""
        if not isinstance(node, exp.Column):
            return None
        return next(field.reading for field, name in self.names.items() if name == node.name)

    def _column_or_tree(self, text: str) -> sql.Expr:
        # A bare column needs no quotes, whatever its name holds.
        return exp.column(text, quoted=True) if lookup(self.relation, text) else parse(text)

    def _bind(self, tree: sql.Expr, wanted: As) -> sql.Expr:
        root = exp.Paren(this=tree)
        readings = [(node, self._field(node, wanted)) for node in root.find_all(exp.Column)]
        for node, field in readings:
            bound: sql.Expr = sql.col(self.names.setdefault(field, f"f{len(self.names)}"))
            bound.meta[READING] = field.reading
            parent = node.parent
            node.replace(bound)
            if field.reading is As.TEXT and isinstance(parent, _EQUALITIES):
                self._ignore_case(parent, bound, field.column)
        result: sql.Expr = root.this
        return result

    def _field(self, node: exp.Column, wanted: As) -> Field:
        name = ".".join(part.name for part in node.parts)
        column = lookup(self.relation, name)
        if column is None:
            hint = suggest(name, (each.name for each in self.relation.columns))
            if isinstance(node.parent, _EQUALITIES) and node.arg_key != "this":
                hint = f"If it is a value, put it in single quotes: '{name}'."
            raise InputError(f"{self.relation.label} has no column '{name}'. {hint}")
        return Field(column.name, _reading(node, column.holds, wanted))

    def _ignore_case(self, test: sql.Expr, column: sql.Expr, name: str) -> None:
        others = [side for side in test.iter_expressions() if side is not column]
        if not all(side.is_string for side in others):
            return
        for side in others:
            spelt = side.name.strip(" ")
            first = self._spellings.setdefault((name, spelt.lower()), spelt)
            if first != spelt:
                raise InputError(
                    f"'{first}' and '{spelt}' pick the same rows, because = and IN ignore letter case. "
                    "Spell them alike, or use LIKE to tell them apart."
                )
            side.replace(sql.folded(side.copy()))
        # A text file cannot tell an empty cell from a missing one.
        wants_empty = any(not side.name.strip(" ") for side in others)
        column.replace(sql.folded(sql.coalesce(column.copy(), "") if wants_empty else column.copy()))


def parse(text: str) -> sql.Expr:
    too_large = InputError(
        f"the expression is over {MAX_LENGTH:,} characters or {MAX_DEPTH} levels deep. Use IN for long lists."
    )
    if len(text) > MAX_LENGTH:
        raise too_large
    try:
        tree = sqlglot.parse_one(
            text, dialect="duckdb", into=exp.Condition, max_nodes=_NODES_A_CHARACTER * len(text) + 1000
        )
    except RecursionError:
        raise too_large from None
    except sqlglot.errors.SqlglotError:
        raise InputError(
            f"`{text[:200]}` is not a SQL expression. Check its brackets, and put text in plain single quotes."
        ) from None
    for node in tree.walk():
        if node.depth > MAX_DEPTH:
            raise too_large
        if not isinstance(node, _ALLOWED) or (isinstance(node, exp.In) and not node.expressions):
            shown = text if isinstance(node, exp.JSONPathPart) else node.sql("duckdb")
            raise InputError(
                f"`{shown[:200]}` is not allowed. Use the source's columns, operators and common "
                "functions of numbers, text and times: no subquery, aggregate or file access."
            )
    return tree


def _reading(column: sql.Expr, holds: Holds, wanted: As) -> As:
    """Text files have no types, so a column is read as its place in the expression asks."""
    natural = _NATURAL.get(holds, As.TEXT)
    node = column
    while isinstance(node.parent, _PASSING):
        node = node.parent
    place = node.parent
    if place is None:
        return As.INTEGER if (holds, wanted) == (Holds.INTEGER, As.TEXT) else wanted
    if isinstance(place, ON_TEXT):
        return As.TEXT if node.arg_key in ("this", "expression", "expressions") else natural
    if isinstance(place, _ON_TIMES) or holds is Holds.TIME:
        return As.CLOCK
    if isinstance(place, _ON_NUMBERS):
        return As.NUMBER
    if isinstance(place, _ON_FLAGS):
        return As.BOOLEAN
    if isinstance(place, _COMPARISONS):
        others = [side for side in place.iter_expressions() if side is not node]
        if holds is Holds.INTEGER and all(side.is_int for side in others):
            return As.INTEGER
        if any(side.is_number for side in others):
            return As.NUMBER
        if any(isinstance(side, exp.Boolean) for side in others):
            return As.BOOLEAN
        if isinstance(place, _EQUALITIES) and any(side.is_string for side in others):
            return As.TEXT
    return natural
