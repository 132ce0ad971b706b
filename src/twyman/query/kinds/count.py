"""How many events a unit has."""

from twyman.query import sql
from twyman.query.formula import Compiler, Formula, Measure, Term
from twyman.spec.metrics import Count


def tally(value: sql.Expr) -> sql.Expr:
    return sql.cast(sql.count(value), "int")


def formula(metric: Count, compiler: Compiler) -> Formula:
    return Formula((Term(Measure(compiler.selection(metric), tally), cap=metric.cap),))
