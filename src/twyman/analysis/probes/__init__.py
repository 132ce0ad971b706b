"""Further summaries that trust checks ask for, computed from the scorecard's own stages."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.probes import covariates, extremes, segments, variations
from twyman.analysis.probes.lab import Lab
from twyman.checks.cannibalisation import Rest
from twyman.checks.dull_causes import Repeats
from twyman.checks.evidence import Request
from twyman.checks.metric_srm import Coverage
from twyman.checks.outliers import Capped
from twyman.checks.pairs import Crossings
from twyman.checks.pre_period import Covariates, Everyone, Past
from twyman.checks.whales import Largest

# Those that a table can answer too. The rest are in `of_logs`.
PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    Capped: variations.capped,
    Covariates: covariates.described,
    Coverage: variations.coverage,
    Crossings: segments.crossings,
    Everyone: variations.everyone,
    Largest: extremes.largest,
    Past: variations.past,
    Repeats: extremes.repeats,
    Rest: variations.rest,
}


def answer(lab: Lab, request: Request[Any]) -> Any:
    if request not in lab.answers:
        lab.answers[request] = _probed(lab, request)
    return lab.answers[request]


def _probed(lab: Lab, request: Request[Any]) -> Any:
    if probe := PROBES.get(type(request)):
        return probe(lab, request)
    if lab.scanned is None:
        return None
    from twyman.analysis.probes import of_logs

    return of_logs.PROBES[type(request)](lab, request)
