"""An experiment's definition, with the times, splits and gaps that one run really had."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from twyman.lifecycle.run import Run
from twyman.service import frozen
from twyman.service.documents import Document, without


def as_run(body: Document, run: Run, head_start: timedelta) -> Document:
    """The plan's clock starts when the warm-up ends. Each abort, and each batch of a bandit, begins a phase."""
    start = (run.measured_from or run.started_at) - head_start
    end = (run.course.paused_since or run.ended_at) if run.ended_at else None
    body = without(body, *frozen.TIMES, "params") | {"start": start.isoformat()}
    if end:
        body["end"] = end.isoformat()
    body["variants"] = without(
        body["variants"], *(str(each.variant) for each in run.course.aborts if each.time <= start)
    )
    if times := [each for each in run.changes if start < each and (not end or each < end)]:
        body["phases"] = [{"start": each.isoformat(), "weights": run.weights_at(each)} for each in times]
    return body


def with_gaps(body: Document, run: Run, head_start: timedelta) -> Document:
    """Its warm-up and its pauses are excluded."""
    gaps = [
        {"start": first.isoformat(), "end": last.isoformat(), "reason": reason}
        for first, last, reason in _gaps(run, head_start)
        if first < last
    ]
    given = body.get("exclude") or []
    return body | {"exclude": [*(given if isinstance(given, list) else [given]), *gaps]}


def _gaps(run: Run, head_start: timedelta) -> Iterator[tuple[datetime, datetime, str]]:
    if (warmed_up_at := run.measured_from) is not None:
        why = "the warm-up, whose treatment must not enter the history that is adjusted for"
        yield run.started_at - head_start, warmed_up_at - head_start, why
    for each in run.course.pauses:
        if each.end and each.end > (warmed_up_at or run.started_at):
            yield each.start, each.end, "a pause, in which everyone got the control"
