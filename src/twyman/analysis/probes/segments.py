"""Units by two segments at once."""

from twyman.analysis.probes.lab import Lab
from twyman.analysis.probes.regrouping import numbered, summarise
from twyman.checks.effects import UnitMoments
from twyman.checks.pairs import Crossings, Side
from twyman.query import regrouping, sql
from twyman.query.cells import Layout


def crossings(lab: Lab, request: Crossings) -> dict[str, list[UnitMoments]]:
    def code(side: Side) -> sql.Expr:
        value, labels = regrouping.value_of(lab.enrolment, side.dimension)
        return regrouping.renumbered(value, [labels.index(each) for each in side.values])

    combinations = {}
    for place, (first, second) in enumerate(request.pairs):
        size = first.size * second.size
        number = sql.total([regrouping.half(lab.enrolment) * size, code(first) * second.size, code(second)])
        combinations[Layout(f"pair{place}", (numbered("pair", 2 * size),))] = number
    return summarise(lab, request.metrics, combinations)
