"""A quantile over all events."""

from twyman.query.formula import Compiler, QuantileOf
from twyman.spec.metrics import Quantile


def formula(metric: Quantile, compiler: Compiler) -> QuantileOf:
    return QuantileOf(compiler.selection(metric), compiler.number(metric, metric.value), metric.q)
