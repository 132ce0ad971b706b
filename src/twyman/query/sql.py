"""Short ways to build sqlglot trees. They skip the deep copy that each step of sqlglot's own builder makes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from sqlglot import exp

Expr = exp.Expr
Scalar = int | float | str

# Cubes of anything smaller still fit a double when summed. NaN compares as larger on every engine.
_LARGEST = 1e50


def col(name: str, table: str | None = None) -> exp.Column:
    """One of our own columns, whose names never come from the user."""
    return exp.Column(this=exp.Identifier(this=name), table=exp.Identifier(this=table) if table else None)


def cols(names: Iterable[str], table: str | None = None) -> dict[str, Expr]:
    return {name: col(name, table) for name in names}


def lit(value: Scalar | Expr) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, str):
        return exp.Literal.string(value)
    # An exponent makes a double. Without one, engines read a decimal and round to its scale.
    text = repr(abs(float(value))) if isinstance(value, float) else str(abs(value))
    size = exp.Literal(this=f"{text}e0" if "." in text and "e" not in text else text, is_string=False)
    return exp.Neg(this=size) if value < 0 else size


def cast(value: Expr, to: str) -> Expr:
    return exp.Cast(this=value, to=_type(to).copy())


@cache
def _type(name: str) -> exp.DataType:
    """Parsing the name each time would take longer than building the rest of most queries."""
    return exp.DataType.build(name)


def narrowed(value: Expr, largest: int) -> Expr:
    """As the smallest integer type that holds it, for columns that are scanned again and again."""
    return cast(value, "tinyint" if largest < 2**7 else "smallint" if largest < 2**15 else "int")


def case(*branches: tuple[Expr, Scalar | Expr], otherwise: Scalar | Expr | None = None) -> Expr:
    default = None if otherwise is None else lit(otherwise)
    if not branches:
        return default or exp.Null()
    return exp.Case(ifs=[exp.If(this=test, true=lit(value)) for test, value in branches], default=default)


def flag(condition: Expr) -> Expr:
    """1 where the condition holds, else 0."""
    return case((condition, 1), otherwise=0)


def coalesce(value: Expr, otherwise: Scalar | Expr) -> Expr:
    return exp.Coalesce(this=value, expressions=[lit(otherwise)])


def least(first: Expr, *rest: Expr) -> Expr:
    return exp.Least(this=first, expressions=list(rest), ignore_nulls=True) if rest else first


def greatest(first: Expr, *rest: Expr) -> Expr:
    return exp.Greatest(this=first, expressions=list(rest), ignore_nulls=True) if rest else first


def count(of: Expr | None = None) -> Expr:
    return exp.Count(this=of or exp.Star())


def count_if(condition: Expr) -> Expr:
    return count(case((condition, 1)))


def count_distinct(of: Expr) -> Expr:
    return exp.Count(this=exp.Distinct(expressions=[of]))


def is_null(value: Expr) -> Expr:
    return exp.Is(this=value, expression=exp.Null())


def not_null(value: Expr) -> Expr:
    return exp.Not(this=is_null(value))


def among(value: Expr, choices: Iterable[Scalar | Expr]) -> Expr:
    return exp.In(this=value, expressions=[lit(choice) for choice in choices])


def all_of(conditions: Sequence[Expr]) -> Expr:
    return _joined(conditions, exp.And) if conditions else exp.true()


def any_of(conditions: Sequence[Expr]) -> Expr:
    return _joined(conditions, exp.Or) if conditions else exp.false()


def total(terms: Sequence[Expr]) -> Expr:
    return _joined(terms, exp.Add)


def _joined(items: Sequence[Expr], operator: type[Expr]) -> Expr:
    # Halving keeps long lists shallow: Python and the engines all limit depth.
    if len(items) == 1:
        return exp.Paren(this=items[0]) if isinstance(items[0], exp.Connector) else items[0]
    half = len(items) // 2
    return exp.Paren(this=operator(this=_joined(items[:half], operator), expression=_joined(items[half:], operator)))


def folded(text: Expr) -> Expr:
    """`spec.values.fold`, in the engine."""
    return exp.Lower(this=exp.Trim(this=text))


def finite(value: Expr) -> Expr:
    """The value, or NULL for NaN and infinities."""
    return case((exp.Abs(this=value) < lit(_LARGEST), value))


def not_finite(value: Expr) -> Expr:
    return exp.Abs(this=value) >= lit(_LARGEST)


def over(function: Expr, by: Sequence[Expr] = (), order: Sequence[Expr] = (), *, descending: bool = False) -> Expr:
    keys = [exp.Ordered(this=key, desc=descending or None, nulls_first=False) for key in order]
    return exp.Window(this=function, partition_by=list(by), order=exp.Order(expressions=keys) if keys else None)


def table(name: str, alias: str | None = None) -> Expr:
    return exp.Table(this=exp.Identifier(this=name), alias=_alias(alias) if alias else None)


def subquery(query: exp.Query, alias: str) -> Expr:
    return exp.Subquery(this=query, alias=_alias(alias))


def values(alias: str, names: Sequence[str], rows: Iterable[Sequence[Scalar | Expr]]) -> Expr:
    tuples = [exp.Tuple(expressions=[lit(value) for value in row]) for row in rows]
    return exp.Values(expressions=tuples, alias=_alias(alias, names))


def _alias(name: str, columns: Sequence[str] = ()) -> exp.TableAlias:
    return exp.TableAlias(this=exp.Identifier(this=name), columns=[exp.Identifier(this=each) for each in columns])


def join(source: Expr, on: Expr, *, left: bool = False) -> exp.Join:
    return exp.Join(this=source, on=on, side="LEFT" if left else None)


def same(name: str, first: str, second: str) -> Expr:
    return col(name, first).eq(col(name, second))


def select(
    columns: Mapping[str, Expr],
    source: str | exp.Query | Expr,
    *joins: exp.Join,
    where: Sequence[Expr] = (),
    by: Mapping[str, Expr] | None = None,
) -> exp.Select:
    """With `by`, those columns come first and the rows are grouped by them."""
    if isinstance(source, str):
        source = table(source)
    elif isinstance(source, exp.Select | exp.Union):
        source = subquery(source, "q")
    keys = by or {}
    query = exp.Select(expressions=[_named(name, value) for name, value in {**keys, **columns}.items()])
    query.set("from_", exp.From(this=source))
    query.set("joins", list(joins))
    if where:
        query.set("where", exp.Where(this=all_of(where).unnest()))
    if keys:
        query.set("group", exp.Group(expressions=[lit(place + 1) for place in range(len(keys))]))
    return query


def _named(name: str, value: Expr) -> Expr:
    if isinstance(value, exp.Column) and value.name == name:
        return value
    return exp.Alias(this=value, alias=exp.Identifier(this=name))


def union_all(queries: Sequence[exp.Query]) -> exp.Query:
    """A balanced tree, since a chain of a thousand would pass the recursion limits."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    left, right = (exp.Subquery(this=union_all(side)) for side in (queries[:half], queries[half:]))
    return exp.Union(this=left, expression=right, distinct=False)
