"""A table whose rows combine the levels of factors: its cells, and the sums of rows that are not units."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.relation import As, Field, Relation
from twyman.query.sql import col
from twyman.query.units import SEEN

BLOCK, TRIALS = "design_block", "trials"
SEPARATOR = "\x1f"


def _spelt(columns: Sequence[str]) -> sql.Expr:
    parts = [part for name in columns for part in (sql.lit(SEPARATOR), exp.Trim(this=col(name)))]
    return exp.Concat(expressions=parts[1:]) if columns[1:] else parts[1]


def spellings(columns: Sequence[str], limit: int) -> exp.Query:
    """Each combination of these columns as it is written, with its rows."""
    return sql.select({"n": sql.count()}, SEEN, where=[has_fate(Fate.USED)], by={"spelt": _spelt(columns)}).limit(limit)


def numbers(table: Relation, column: str) -> exp.Query:
    """Each spelling in a column, with the number that it is read as."""
    rows = sql.subquery(table.read({"written": Field(column, As.TEXT), "amount": Field(column, As.NUMBER)}), "log")
    is_number = sql.not_null(sql.finite(col("amount")))
    return sql.select(
        {"amount": exp.Min(this=col("amount"))}, rows, where=[is_number], by={"spelt": _spelt(["written"])}
    )


def named(factors: Sequence[str], names: Mapping[str, str], kept: Sequence[str]) -> exp.Query:
    """`seen` with the name of each row's cell as its variant. `names` is by spelling."""
    branches = [exp.If(this=sql.lit(spelt), true=sql.lit(name)) for spelt, name in names.items()]
    return sql.select(sql.cols(kept) | {"variant": exp.Case(this=_spelt(factors), ifs=branches)}, SEEN)


def repeats() -> exp.Query:
    """One row: how many rows have the id of another."""
    return sql.select({"n": sql.count() - sql.count_distinct(col("id"))}, SEEN, where=[has_fate(Fate.USED)])


def value(columns: Sequence[str], *, empty_is_zero: bool) -> sql.Expr:
    """A row's figure, or the ratio of two."""
    top, *bottom = (sql.finite(sql.coalesce(col(each), 0.0) if empty_is_zero else col(each)) for each in columns)
    return top / exp.Nullif(this=bottom[0], expression=sql.lit(0)) if bottom else top


def runs(figure: sql.Expr, *, blocked: bool) -> exp.Query:
    """By cell and block: how many rows have the figure, with its mean and variance."""
    return _grouped(
        {"n": sql.count(figure), "mean": exp.Avg(this=figure.copy()), "variance": exp.Variance(this=figure.copy())},
        blocked,
    )


def counts(successes: sql.Expr, *, blocked: bool) -> exp.Query:
    """By cell and block: trials, successes, and the rows whose figures cannot be such counts."""
    trials = sql.case((sql.not_null(successes.copy()), col(TRIALS)))
    is_whole = [exp.Floor(this=each.copy()).eq(each.copy()) for each in (successes, sql.finite(col(TRIALS)))]
    is_count = sql.all_of([*is_whole, successes.copy() >= 0, successes.copy() <= col(TRIALS)])
    odd = sql.case((sql.is_null(successes.copy()), 0), (is_count, 0), otherwise=1)
    sums = {"n": trials, "successes": successes, "odd": odd}
    return _grouped({name: sql.cast(exp.Sum(this=each), "double") for name, each in sums.items()}, blocked)


def _grouped(figures: Mapping[str, sql.Expr], blocked: bool) -> exp.Query:
    keys = {"variant": col("variant")} | ({BLOCK: _spelt([BLOCK])} if blocked else {})
    return sql.select(figures, SEEN, where=[has_fate(Fate.USED)], by=keys)
