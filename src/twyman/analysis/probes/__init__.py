"""Further summaries that trust checks ask for, computed from the scorecard's own stages."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import (
    covariates,
    dates,
    extremes,
    identities,
    losses,
    overlaps,
    records,
    segments,
    spans,
    variations,
)
from twyman.analysis.probes.lab import Lab
from twyman.checks.cannibalisation import Rest
from twyman.checks.dull_causes import Repeats
from twyman.checks.evidence import Request
from twyman.checks.identity import People, SingleIds
from twyman.checks.interaction import Overlaps
from twyman.checks.metric_srm import Coverage
from twyman.checks.mixes import Moves
from twyman.checks.outliers import Capped
from twyman.checks.pairs import Crossings
from twyman.checks.pre_period import Covariates, Everyone, Past
from twyman.checks.reconciliation import Totals
from twyman.checks.spans import BySpan, Dates
from twyman.checks.telemetry_loss import Loss
from twyman.checks.whales import Largest

PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    BySpan: spans.by_span,
    Capped: variations.capped,
    Covariates: covariates.described,
    Coverage: variations.coverage,
    Crossings: segments.crossings,
    Dates: dates.run,
    Everyone: variations.everyone,
    Largest: extremes.largest,
    Loss: losses.measure,
    Moves: segments.moves,
    Overlaps: overlaps.probe,
    Past: variations.past,
    People: identities.people,
    Repeats: extremes.repeats,
    Rest: variations.rest,
    SingleIds: identities.single_ids,
    Totals: records.books,
}

# Each runs once the units are staged and before the sources are scanned, so that it can add to that scan.
PREPARATIONS: tuple[Callable[[Logs], None], ...] = (identities.link, losses.prepare)


def answer(lab: Lab, request: Request[Any]) -> Any:
    if request not in lab.answers:
        lab.answers[request] = PROBES[type(request)](lab, request)
    return lab.answers[request]
