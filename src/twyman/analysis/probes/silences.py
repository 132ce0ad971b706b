"""When each source that a metric reads fell silent, if that was before the other logs did."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlglot import exp

from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.timeline import instant, spoken
from twyman.checks.silence import Silence, Silences
from twyman.engines import Engine
from twyman.query import silences
from twyman.query.units import DAY
from twyman.stats.moments import Array


@dataclass(frozen=True)
class _Days:
    """Those on which a source has events, in order."""

    first: Array
    last: Array
    events: Array

    @classmethod
    def of(cls, engine: Engine, times: exp.Query) -> "_Days":
        found = engine.fetch(silences.by_day(times))
        return cls(found["first_time"], found["last_time"], found["n"])


def measure(lab: Lab, _: Silences) -> tuple[Silence, ...] | None:
    return None if lab.scanned is None else tuple(_silences(lab.job.engine, lab.scanned))


def _silences(engine: Engine, scanned: Scanned) -> Iterator[Silence]:
    logs = scanned.logs
    times = {name: silences.times(scanned.sources[name], scanned.clock.start) for name in logs.scans}
    # One late row clears a source, so the events of a sound one are not gone over again.
    latest = scanned.clock.cutoff if len(times) > 1 else scanned.last_exposure
    quiet = [name for name, own in times.items() if not len(engine.fetch(silences.one_since(own, latest - DAY))["t"])]
    days = {name: _Days.of(engine, times[name]) for name in quiet}
    if len(quiet) == len(times):
        latest = max([scanned.last_exposure, *(int(each.last[-1]) for each in days.values() if len(each.last))])
    for name, own in days.items():
        # `unmatched_ids` reports a source with no event during the experiment.
        if len(own.last) and own.last[-1] >= scanned.clock.start and logs.uses(name, logs.compiled):
            yield _silence(scanned, name, own, latest)


def _silence(scanned: Scanned, name: str, days: _Days, latest: int) -> Silence:
    logs, stop = scanned.logs, int(days.last[-1])
    selections = [each for each, _ in logs.uses(name, logs.compiled)]
    if all(each.window for each in selections):
        latest = min(latest, scanned.last_exposure + max(each.horizon for each in selections))
    latest = min(latest, instant(datetime.now(UTC) - logs.spec.project.sources[name].lag, "UTC"))
    excluded = sum(max(min(end, latest) - max(start, stop), 0) for start, end in scanned.clock.gaps)
    # The slower of its usual pace and that of its last days, since activity may just have died down.
    pace = min(days.events[at:].sum() / max((stop - days.first[at:][0]) / DAY, 1) for at in (0, -2))
    return Silence(
        source=logs.scans[name].reader.relation.label,
        since=spoken(stop),
        days=(latest - stop - excluded) / DAY,
        days_seen=float(stop - days.first[0]) / DAY,
        longest_pause=float(np.max(days.first[1:] - days.last[:-1], initial=0)) / DAY,
        daily_events=float(pace),
        metrics=tuple(metric for metric in logs.compiled if logs.uses(name, [metric])),
    )
