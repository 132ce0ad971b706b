"""How each kind of metric is computed."""

from collections.abc import Callable
from typing import Any

from twyman.query.formula import Compiler, Formula, QuantileOf
from twyman.query.kinds import composite, conversion, count, distinct, mean, quantile, ratio, total

KINDS: dict[str, Callable[[Any, Compiler], Formula | QuantileOf]] = {
    "count": count.formula,
    "distinct": distinct.formula,
    "sum": total.formula,
    "mean": mean.formula,
    "conversion": conversion.formula,
    "ratio": ratio.formula,
    "composite": composite.formula,
    "quantile": quantile.formula,
}
