"""Looks inside one metric: its largest units, and its repeated events."""

from dataclasses import replace

import numpy as np

from twyman.analysis.probes.lab import Lab
from twyman.checks.dull_causes import Echoes, Repeats
from twyman.checks.whales import Largest, Tail
from twyman.query import extremes
from twyman.query.formula import Formula
from twyman.query.kinds import count, total
from twyman.query.units import WHOLE

_SECOND = 1_000_000


def largest(lab: Lab, request: Largest) -> list[Tail]:
    formula, engine = lab.compiled[request.metric], lab.job.engine
    assert isinstance(formula, Formula)
    blocks = lab.blocks({request.metric: formula}, replace(lab.enrolment, layouts=(WHOLE,)))
    for block in blocks:
        engine.stage(block.name, block.query)
    [(rows, series)] = [(block.name, each) for block in blocks for each in block.series]
    sides = range(1 + series.shape.is_ratio_of_sums)
    found = [engine.fetch(extremes.largest(rows, series, side, request.how_many)) for side in sides]
    for block in blocks:
        engine.drop(block.name)
    arms = [each["cell"] % len(lab.enrolment.arms) for each in found]
    return [Tail(np.column_stack([each[f"r{n}"] for n in sides]), arm) for each, arm in zip(found, arms, strict=True)]


def repeats(lab: Lab, request: Repeats) -> list[Echoes] | None:
    formula, scanned, arms = lab.compiled[request.metric], lab.scanned, len(lab.enrolment.arms)
    if scanned is None or not isinstance(formula, Formula):
        return None
    answers = []
    for measure in formula.measures:
        # A copy changes no other tally, and derived events, such as visits, were never logged.
        selection = measure.selection
        if selection and selection.source in scanned.logs.scans and measure.tally in (count.tally, total.tally):
            events, within = scanned.sources[selection.source].stage, request.seconds * _SECOND
            found = lab.job.engine.fetch(
                extremes.repeats(events, selection, measure.value, within, lab.enrolment, scanned.clock.cutoff)
            )
            arm, names = found["cell"].astype(int) % arms, ("n_events", "n_repeats", "n_units", "n_repeating")
            answers.append(Echoes(*(np.bincount(arm, found[name], arms) for name in names)))
    return answers
