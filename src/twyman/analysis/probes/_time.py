"""Entries for the lists in `__init__`."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import dates, losses, records, spans
from twyman.analysis.probes.lab import Lab
from twyman.checks.reconciliation import Totals
from twyman.checks.spans import BySpan, Dates
from twyman.checks.telemetry_loss import Loss

PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    BySpan: spans.by_span,
    Dates: dates.run,
    Loss: losses.measure,
    Totals: records.books,
}
PREPARATIONS: tuple[Callable[[Logs], None], ...] = (losses.prepare, records.prepare)
