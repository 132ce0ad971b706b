"""Whether a unit has any event."""

from twyman.query import sql
from twyman.query.formula import Compiler, Formula, Measure, Term
from twyman.spec.metrics import Conversion


def tally(value: sql.Expr) -> sql.Expr:
    # Written over the count, so that an engine keeps one running total for both kinds.
    return sql.cast(sql.flag(sql.count(value) > 0), "smallint")


def formula(metric: Conversion, compiler: Compiler) -> Formula:
    return Formula((Term(Measure(compiler.selection(metric), tally)),), is_rate=True)
