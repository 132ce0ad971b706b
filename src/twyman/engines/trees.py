"""Shorthand for the SQL trees that read inputs."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

Argument = exp.Expr | str | float | bool | None


def call(function: str, *arguments: Argument, **options: Argument) -> exp.Expr:
    """A DuckDB function by its own name, which sqlglot leaves untranslated. Python values become literals."""
    named = [exp.PropertyEQ(this=exp.to_identifier(key), expression=_tree(value)) for key, value in options.items()]
    return exp.Anonymous(this=function, expressions=[*map(_tree, arguments), *named])


def column(name: str) -> exp.Expr:
    return exp.column(name, quoted=True)


def table(name: str) -> exp.Table:
    return exp.Table(this=exp.to_identifier(name, quoted=True))


def array(values: Sequence[Argument]) -> exp.Expr:
    return exp.Array(expressions=[_tree(value) for value in values])


def cast(value: exp.Expr, type_name: str) -> exp.Expr:
    return exp.Cast(this=value, to=exp.DataType.build(type_name, dialect="duckdb"))


def select(values: Mapping[str, exp.Expr], source: exp.Expr) -> exp.Select:
    """The named values for each row of a table, a table function or a query."""
    named = [exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True)) for name, value in values.items()]
    rows = exp.Subquery(this=source) if isinstance(source, exp.Query) else source
    return exp.Select(expressions=named or [exp.Literal.number(1)]).from_(rows, copy=False)


def select_all(source: exp.Expr) -> exp.Select:
    return exp.Select(expressions=[exp.Star()]).from_(source, copy=False)


def quote(constant: str) -> str:
    """A string literal for the body of a macro."""
    return "'" + constant.replace("'", "''") + "'"


def _tree(value: Argument) -> exp.Expr:
    return value if isinstance(value, exp.Expr) else exp.convert(value)
