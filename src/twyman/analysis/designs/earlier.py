"""Metrics as they stood before the cut-off."""

from collections.abc import Mapping, Sequence

from twyman.analysis.probes.lab import Lab
from twyman.query.formula import Formula
from twyman.query.series import Block
from twyman.query.totals import Totals
from twyman.query.units import Enrolment


def blocks_at(lab: Lab, formulas: Mapping[str, Formula], enrolment: Enrolment, cutoff: int | None) -> Sequence[Block]:
    if lab.scanned is None or cutoff is None or cutoff == lab.cutoff:
        return lab.blocks(formulas, enrolment)
    totals = Totals(formulas, lab.scanned.sources, enrolment)
    for name, query in totals.by_look([cutoff]).items():
        lab.job.engine.stage(name, query)
    return totals.blocks(cutoff, 0)
