"""A unit's own mean. A unit without values has none."""

from sqlglot import exp

from twyman.query import sql
from twyman.query.formula import Compiler, Formula, Measure, Term
from twyman.spec.metrics import Mean


def tally(value: sql.Expr) -> sql.Expr:
    return exp.Avg(this=value)


def formula(metric: Mean, compiler: Compiler) -> Formula:
    measure = Measure(compiler.selection(metric), tally, compiler.number(metric, metric.value))
    return Formula((Term(measure, cap=metric.cap),), everyone=False)
