"""The kind `sum`: a unit's total."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.formula import Compiler, Formula, Measure, Term
from twyman.spec.metrics import Sum


def tally(value: sql.Expr) -> sql.Expr:
    return sql.coalesce(exp.Sum(this=value), 0)


def formula(metric: Sum, compiler: Compiler) -> Formula:
    measure = Measure(compiler.selection(metric), tally, compiler.number(metric, metric.value))
    return Formula((Term(measure, cap=metric.cap),))
