"""How long the experiment ran, on the wall clock of the spec's time zone."""

import math

from sqlglot import exp

from twyman.analysis.probes.lab import Lab
from twyman.analysis.probes.spans import wall_clock
from twyman.analysis.timeline import instant, moment
from twyman.checks.spans import Dates, Run
from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.units import DAY, UNITS


def run(lab: Lab, _: Dates) -> Run | None:
    if lab.scanned is None:
        return None
    logs, clock, wall = lab.scanned.logs, lab.scanned.clock, wall_clock(lab.scanned)
    plan = logs.plan

    def local(time: int) -> float:
        return (time + wall.offset(time)) / DAY

    start, cutoff = local(clock.start), local(clock.cutoff)
    # The first and the last row come some time after the real start, and before the real end.
    earliest = start if plan.start else math.floor(start)
    if plan.end or plan.is_sequential:
        ends = [(cutoff, cutoff)]
    else:
        last_entry = _latest(lab, UNITS, "t", []) or clock.start
        used = (
            _latest(lab, lab.scanned.sources[name].stage, "event_time", [has_fate(Fate.USED)]) for name in logs.scans
        )
        ends = [(end, min(cutoff, math.floor(end) + 1)) for end in map(local, (last_entry, max([last_entry, *used])))]
    readings = tuple((low - start, high - earliest) for low, high in ends)
    is_early = plan.end is not None and clock.cutoff < instant(plan.end, logs.spec.project.timezone)
    # A run that begins in the afternoon has more of the next day than of its first.
    weekday = moment(round(earliest) * DAY).weekday()
    return Run(weekday, readings[-1][1], readings, is_early and not plan.is_sequential)


def _latest(lab: Lab, stage: str, column: str, where: list[sql.Expr]) -> int:
    latest = sql.select({"t": sql.coalesce(exp.Max(this=sql.col(column)), 0)}, stage, where=where)
    return int(lab.job.engine.fetch(latest)["t"][0])
