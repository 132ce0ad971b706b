"""Holds a switchback's exposures to the schedule that its salt draws."""

from collections import defaultdict

from twyman.analysis.logs import Logs
from twyman.analysis.timeline import instant, spoken
from twyman.checks.census import Census
from twyman.checks.timetable import BlockCensus
from twyman.designs.switchbacks import salt_of, schedule, start_of
from twyman.query import blocks
from twyman.spec.values import fold


def held_to_schedule(logs: Logs, census: Census) -> Census:
    """The stage `seen` must exist."""
    plan, design = logs.plan, logs.switchback
    if design is None:
        return census
    found = logs.job.engine.fetch(blocks.served())
    keys = ((int(block), group) for block, _, group in (each.partition(":") for each in found["cluster"]))
    served = dict(sorted(zip(keys, map(fold, found["variant"]), strict=True)))
    by_group = defaultdict(list)
    for block, group in served:
        by_group[group].append(block)
    # Once a variant is dropped, its blocks get the control.
    dropped = {
        name: instant(phase.start, logs.spec.project.timezone)
        for phase in reversed(plan.phases)
        for name in plan.variants
        if not phase.weights.get(name)
    }
    misplaced = [
        f"{spoken(start_of(design, block))}{group and f' in {group}'} drew {drawn} and saw {served[block, group]}"
        for group, own in by_group.items()
        for block, drawn in zip(own, schedule(salt_of(logs.key, plan), plan.variants, own, group or None), strict=True)
        if fold(drawn) != served[block, group]
        and not (drawn in dropped and dropped[drawn] < start_of(design, block + 1))
    ]
    return BlockCensus(**vars(census), served=served, misplaced=misplaced, has_salt=plan.salt is not None)
