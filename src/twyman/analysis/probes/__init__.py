"""Further summaries that trust checks ask for, computed from the scorecard's own stages."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import _effects, _groups, _population, _time
from twyman.analysis.probes.lab import Lab
from twyman.checks.evidence import Request

PROBES: dict[type, Callable[[Lab, Any], Any]] = _effects.PROBES | _groups.PROBES | _time.PROBES | _population.PROBES

# Each runs once the units are staged and before the sources are scanned, so that it can add to that scan.
PREPARATIONS: tuple[Callable[[Logs], None], ...] = (
    *_effects.PREPARATIONS,
    *_groups.PREPARATIONS,
    *_time.PREPARATIONS,
    *_population.PREPARATIONS,
)


def answer(lab: Lab, request: Request[Any]) -> Any:
    if request not in lab.answers:
        lab.answers[request] = PROBES[type(request)](lab, request)
    return lab.answers[request]
