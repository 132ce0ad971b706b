"""One metric over another: the ratio of their sums, or the mean of each unit's own ratio."""

from twyman.query.formula import Compiler, Formula
from twyman.spec.metrics import Ratio


def formula(metric: Ratio, compiler: Compiler) -> Formula:
    per_unit = metric.average == "units"
    numerator, denominator = compiler.terms(metric.numerator), compiler.terms(metric.denominator)
    return Formula(numerator, denominator, per_unit=per_unit, cap=metric.cap, everyone=not per_unit)
