"""This experiment's units by their variant in each of the others."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from twyman.analysis.logs import Logs
from twyman.analysis.probes.lab import Lab
from twyman.analysis.probes.regrouping import numbered, sliced, summarise
from twyman.checks.effects import UnitMoments
from twyman.checks.interaction import Overlap, Overlaps
from twyman.engines.base import Columns
from twyman.query import cells, commons, overlaps, sql
from twyman.query.cells import Layout
from twyman.query.dates import Span
from twyman.query.overlaps import ELSEWHERE, UNITS_HERE
from twyman.query.units import UNITS, WHOLE
from twyman.stats.moments import Array

MOST_VARIANTS = 20  # of each other experiment: the commonest


def probe(lab: Lab, request: Overlaps) -> list[Overlap] | None:
    if lab.scanned is None:
        return None
    engine, logs, clock = lab.job.engine, lab.scanned.logs, lab.scanned.clock
    names, rows, people, pairs = _exposures(logs, Span(clock.start, clock.cutoff))
    units = commons.renumbered(UNITS, ["unit", WHOLE.column], people).where(*lab.enrolment.stayed(), copy=False)
    # Kept if it is a join, or the engine would make that join for every exposure.
    engine.stage(UNITS_HERE, units, "often" if people else "once")
    engine.stage(ELSEWHERE, overlaps.elsewhere(rows, clock.start, clock.cutoff, pairs))
    engine.drop(UNITS_HERE)
    shape = lab.enrolment.phases, len(lab.enrolment.arms)
    found = engine.fetch(overlaps.shared(names, logs.key, MOST_VARIANTS))
    counts = _counts(found, math.prod(shape))
    numbers = dict(
        zip(zip(found["other_name"], found["their_variant"], strict=True), found["theirs"].tolist(), strict=True)
    )
    variants = {name: [numbers[name, variant] for variant in own] for name, own in counts.items()}
    moments = _moments(lab, request.metrics, variants) if counts else {}
    engine.drop(ELSEWHERE)
    return [
        Overlap(
            name,
            tuple(own),
            np.stack(list(own.values()), -1).reshape(*shape, -1),
            {metric: sliced(each[place], range(1, len(own) + 1)) for metric, each in moments.items()},
        )
        for place, (name, own) in enumerate(counts.items())
    ]


class _Exposures(NamedTuple):
    names: str
    rows: str | exp.Query  # coded
    people: str | None = None  # the stage that numbers their ids
    pairs: str | None = None


def _exposures(logs: Logs, span: Span) -> _Exposures:
    """Of the experiments that ran in the span."""
    fields, common, pool = logs.exposure_fields(), logs.commons, logs.pool

    def read(during: Span) -> tuple[str, exp.Query]:
        spellings = common.running(logs.exposures, fields, during)
        names = common.stage("served", overlaps.served(logs.exposures_of(fields, spellings)))
        return names, overlaps.coded(logs.exposures_of(fields, spellings), names)

    if pool is None or not pool.span.covers(span):
        return _Exposures(*read(span))

    def read_for_all() -> _Exposures:
        names, rows = read(pool.span)
        coded = common.stage("coded", commons.numbered(rows, pool.people) if pool.people else rows)
        pairs = common.stage("pairs", overlaps.pairs(coded)) if len(pool.keys) > 1 else None
        return _Exposures(names, coded, pool.people, pairs)

    return common.once(pool.exposures, ("coded", *fields.values()), read_for_all)


def _counts(found: Columns, size: int) -> dict[str, dict[str, Array]]:
    """By experiment and then variant, in the order of their names. One variant alone gives nothing to compare."""
    counts: dict[str, dict[str, Array]] = {}
    columns = (found[name].tolist() for name in ("other_name", "their_variant", WHOLE.column, "n"))
    for name, variant, cell, units in sorted(zip(*columns, strict=True)):
        counts.setdefault(name, {}).setdefault(variant, np.zeros(size))[cell] = units
    return {name: own for name, own in counts.items() if len(own) > 1}


def _moments(lab: Lab, metrics: Sequence[str], variants: Mapping[str, Sequence[int]]) -> dict[str, list[UnitMoments]]:
    """Several experiments are crossed in each layout, as segments are. The value 0 is for units outside one."""
    dimensions = [numbered(name, len(own) + 1) for name, own in variants.items()]
    arranged = cells.arrange(dimensions, lab.enrolment.phases * len(lab.enrolment.arms), crossed=True)
    layouts = [Layout(f"elsewhere{n}", each.dimensions) for n, each in enumerate(arranged)]
    parts = {
        variant: (n, code * math.prod(layout.sizes[place + 1 :]))
        for n, layout in enumerate(layouts)
        for place, dimension in enumerate(layout.dimensions)
        for code, variant in enumerate(variants[dimension.name], 1)
    }
    theirs = sql.subquery(overlaps.combinations(parts, [each.column for each in layouts]), "theirs")
    numbers = {each: sql.coalesce(sql.col(each.column, "theirs"), 0) for each in layouts}
    return summarise(lab, metrics, numbers, sql.join(theirs, sql.same("unit", UNITS, "theirs"), left=True))
