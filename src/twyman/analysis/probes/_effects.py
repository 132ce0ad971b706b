"""Entries for the lists in `__init__`."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import covariates, extremes, variations
from twyman.analysis.probes.lab import Lab
from twyman.checks.cannibalisation import Rest
from twyman.checks.dull_causes import Repeats
from twyman.checks.metric_srm import Coverage
from twyman.checks.outliers import Capped
from twyman.checks.pre_period import Covariates, Everyone, Past
from twyman.checks.whales import Largest

PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    Capped: variations.capped,
    Covariates: covariates.described,
    Coverage: variations.coverage,
    Everyone: variations.everyone,
    Largest: extremes.largest,
    Past: variations.past,
    Repeats: extremes.repeats,
    Rest: variations.rest,
}
PREPARATIONS: tuple[Callable[[Logs], None], ...] = ()
