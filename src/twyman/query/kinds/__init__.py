"""How each kind of metric is computed."""

from collections.abc import Callable
from typing import Any

from twyman.query.formula import Compiler, Family, Formula, QuantileOf
from twyman.query.kinds import (
    composite,
    conversion,
    count,
    distinct,
    funnel,
    mean,
    quantile,
    ratio,
    share,
    time_to,
    total,
    visits,
)

KINDS: dict[str, Callable[[Any, Compiler], Formula | QuantileOf | Family]] = {
    "count": count.formula,
    "distinct": distinct.formula,
    "sum": total.formula,
    "mean": mean.formula,
    "conversion": conversion.formula,
    "ratio": ratio.formula,
    "composite": composite.formula,
    "quantile": quantile.formula,
    "funnel": funnel.formula,
    "visits": visits.formula,
    "time_to": time_to.formula,
    "share": share.formula,
}
