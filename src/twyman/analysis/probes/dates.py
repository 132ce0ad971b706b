"""How long the experiment ran, on the wall clock of the spec's time zone."""

import math
from zoneinfo import ZoneInfo

from sqlglot import exp

from twyman.analysis.probes.lab import Lab, Scanned
from twyman.analysis.timeline import instant, moment
from twyman.checks.spans import Dates, Run
from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.units import DAY, UNITS
from twyman.query.wall_clock import WallClock


def wall_clock(scanned: Scanned) -> WallClock:
    zone = ZoneInfo(scanned.logs.spec.project.timezone)
    return WallClock(zone, scanned.clock.start - DAY, scanned.clock.cutoff + DAY)


def observed_until(lab: Lab, scanned: Scanned) -> int:
    """The cut-off, unless that is merely today: the silence since the logs' last row is not behaviour."""
    if _has_an_end(scanned):
        return scanned.clock.cutoff
    stages = [scanned.sources[name].stage for name in scanned.logs.scans]
    return max(_latest(lab, stage) for stage in (UNITS, *stages)) + 1


def run(lab: Lab, _: Dates) -> Run | None:
    if lab.scanned is None:
        return None
    logs, clock, wall = lab.scanned.logs, lab.scanned.clock, wall_clock(lab.scanned)
    plan, until = logs.plan, observed_until(lab, lab.scanned)

    def local(time: int) -> float:
        return (time + wall.offset(time)) / DAY

    start, cutoff = local(clock.start), local(clock.cutoff)
    # The first and the last row come some time after the real start, and before the real end.
    earliest = start if plan.start else math.floor(start)
    ends = [(cutoff, cutoff)]
    if not _has_an_end(lab.scanned):
        lasts = map(local, (max(clock.start, _latest(lab, UNITS)), max(clock.start, until - 1)))
        ends = [(last, min(cutoff, math.floor(last) + 1)) for last in lasts]
    readings = tuple((low - start, high - earliest) for low, high in ends)
    is_early = plan.end is not None and clock.cutoff < instant(plan.end, logs.spec.project.timezone)
    # A run that begins in the afternoon has more of the next day than of its first.
    weekday = moment(round(earliest) * DAY).weekday()
    return Run(weekday, readings[-1][1], readings, is_early and not plan.is_sequential, (until - clock.start) // DAY)


def _has_an_end(scanned: Scanned) -> bool:
    return scanned.logs.plan.end is not None or scanned.logs.plan.is_sequential


def _latest(lab: Lab, stage: str) -> int:
    """The last entry of a unit, or the last event that counts."""
    if (key := (_latest, stage)) not in lab.answers:
        time, tests = ("t", []) if stage == UNITS else ("event_time", [has_fate(Fate.USED)])
        latest = sql.select({"t": sql.coalesce(exp.Max(this=sql.col(time)), 0)}, stage, where=tests)
        lab.answers[key] = lab.job.engine.fetch(latest)["t"][0]
    return int(lab.answers[key])
