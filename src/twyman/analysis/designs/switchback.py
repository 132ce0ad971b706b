"""A switchback's study. Its blocks are clusters already: each had its own draw, so their errors need no more."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import partial

import numpy as np

from twyman.analysis.designs.lots import Lots
from twyman.analysis.measured import Measured
from twyman.analysis.probes.lab import Lab
from twyman.analysis.study import Study
from twyman.analysis.summaries import Summariser
from twyman.analysis.timeline import moment
from twyman.designs.switchbacks import block_of, start_of
from twyman.query import blocks, regrouping, sql
from twyman.query.formula import MICROSECOND, Formula
from twyman.query.units import WHOLE, Enrolment
from twyman.sections.replay import Stretch, Switching
from twyman.spec.designs.groups import Switchback
from twyman.wording import duration, listed

MOST_STRETCHES = 200


def adapted(study: Study, design: Switchback) -> Study:
    assert study.lab is not None
    notes = (*_notes(study.lab, design), *study.notes)
    return replace(study, measure=partial(_with_pending, study.lab, design, study.measure), notes=notes)


def _notes(lab: Lab, design: Switchback) -> Iterator[str]:
    assert lab.scanned is not None
    logs, room, cut_short = lab.scanned.logs, design.block - design.washout, []
    yield (
        "A unit here is an id within one block, and the clusters are blocks. An event counts if its id was exposed "
        "earlier in the same block, after the washout. Nothing is adjusted for the past."
    )
    if lab.enrolment.covariates:
        yield f"Estimates allow for each {design.by}'s own level, given enough blocks."
    for name, metric in lab.compiled.items():
        selections = [each.selection for each in (metric.measures if isinstance(metric, Formula) else [metric])]
        if any(each and each.delay >= room // MICROSECOND for each in selections):
            raise logs.spec.error(
                ("experiments", logs.key),
                f"the `delay` of {name} outlasts the {duration(room)} that a block is analysed for, so no event could "
                "count. A switchback cannot measure what happens after its block: name other metrics.",
            )
        cut_short += [name] * any(each and each.horizon > room // MICROSECOND for each in selections)
    if cut_short:
        yield f"The end of a block closes the `window` of {listed(cut_short)}, since later events have another draw."
    if logs.spec.project.identities:
        yield "A switchback does not use `identities`: an event counts only under the id that was exposed."


def _with_pending(lab: Lab, design: Switchback, measure: Callable[[], Iterable[Measured]]) -> Iterator[Measured]:
    """The units of a block that has not ended."""
    assert lab.cutoff is not None
    plain = Enrolment(**{each.name: getattr(lab.enrolment, each.name) for each in fields(Enrolment)})
    unfinished = lab.cutoff - start_of(design, block_of(design, lab.cutoff))
    pending = Summariser(lab.job, plain, lab.cutoff).pending([unfinished + 1])
    return (replace(part, pending=np.broadcast_to(pending, part.pending.shape)) for part in measure())


def section(lab: Lab, design: Switchback, metric: str | None) -> Switching:
    assert lab.cutoff is not None
    first, arms = block_of(design, lab.enrolment.origin), lab.enrolment.arms
    last = lab.job.engine.fetch(blocks.last_entered(design))["block"].max(initial=first)
    stride = math.ceil((last - first + 1) / MOST_STRETCHES)
    count, stretches = (int(last) - first) // stride + 1, []
    if metric:
        stretch = regrouping.quotient(blocks.number(design, sql.col("t")) - first, stride)
        lot = stretch * len(arms) + sql.col(WHOLE.column) % len(arms)
        tallies = Lots(lab, [(lot, count * len(arms))]).tallies([metric])[metric].raw.reshape(count, len(arms), 2)
        for place, by_arm in enumerate(tallies.tolist()):
            values = {arm: total / size for arm, (total, size) in zip(arms, by_arm, strict=True) if size}
            stretches.append(Stretch(moment(start_of(design, first + place * stride)), values))
    seconds = design.block.total_seconds(), design.washout.total_seconds()
    return Switching(design.by, *seconds, metric, stride, tuple(stretches))
