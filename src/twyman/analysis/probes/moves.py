"""Units by how their value of one segment changed."""

import numpy as np

from twyman.analysis import log_cohort
from twyman.analysis.probes.lab import Lab
from twyman.checks.mixes import Moves
from twyman.query import exposures, overlaps, regrouping
from twyman.query.units import WHOLE
from twyman.stats.moments import Array


def moves(lab: Lab, request: Moves) -> Array | None:
    if lab.scanned is None:
        return None
    logs, clock, arms = lab.scanned.logs, lab.scanned.clock, len(lab.enrolment.arms)
    where, tested = log_cohort.exposure_condition(logs)
    fields = logs.exposure_fields() | tested
    seen = exposures.seen(logs.own_exposures(fields)[0], fields, clock.start, clock.cutoff, where, clock.gaps)
    found = lab.job.engine.fetch(overlaps.moves(seen, lab.enrolment, request.dimension))
    values = len(regrouping.value_of(lab.enrolment, request.dimension)[1])
    counts = np.zeros((lab.enrolment.phases, overlaps.MOST_EXPOSURES + 1, values, arms, values))
    cell, times, was, became = (found[name].astype(int) for name in (WHOLE.column, "exposures", "was", "became"))
    counts[cell // arms, times, was, cell % arms, became] = found["n"]
    return counts.reshape(-1, arms, values)
