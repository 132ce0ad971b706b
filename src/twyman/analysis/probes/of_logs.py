"""The probes that read exposure and event logs."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import dates, identities, losses, moves, overlaps, records, silences, spans
from twyman.analysis.probes.lab import Lab
from twyman.checks.identity import People, SingleIds
from twyman.checks.interaction import Overlaps
from twyman.checks.mixes import Moves
from twyman.checks.reconciliation import Totals
from twyman.checks.silence import Silences
from twyman.checks.spans import BySpan, Dates
from twyman.checks.telemetry_loss import Loss

PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    BySpan: spans.by_span,
    Dates: dates.run,
    Loss: losses.measure,
    Moves: moves.moves,
    Overlaps: overlaps.probe,
    People: identities.people,
    Silences: silences.measure,
    SingleIds: identities.single_ids,
    Totals: records.books,
}

# Each runs once the units are staged and before the sources are scanned, so that it can add to that scan.
PREPARATIONS: tuple[Callable[[Logs], None], ...] = (identities.link, losses.prepare)
