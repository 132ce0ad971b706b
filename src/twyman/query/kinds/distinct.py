"""How many different values a unit has."""

from twyman.query import sql
from twyman.query.formula import Compiler, Formula, Measure, Term
from twyman.spec.metrics import Distinct


def formula(metric: Distinct, compiler: Compiler) -> Formula:
    measure = Measure(compiler.selection(metric), sql.count_distinct, compiler.anything(metric, metric.value))
    return Formula((Term(measure, cap=metric.cap),))
