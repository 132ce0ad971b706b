"""What a way of testing concludes, and the simplest way: one look at a finished test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from twyman.analysis import results, significance, stark
from twyman.analysis.boundaries import ALARM_BUDGET
from twyman.analysis.figures import Frame, Table, outlook
from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.analysis.verdict import Case
from twyman.checks.evidence import Outcome, Win
from twyman.checks.spans import Dates
from twyman.scorecard import DECISION_ROLES, Result, Trail
from twyman.stats import anytime
from twyman.wording import listed

PEEKING_Z = 3.04  # passed by chance in 2.1% of tests with 28 looks, and 5.1% with 672


@dataclass(frozen=True)
class Judgement:
    rows: tuple[Result, ...]
    cases: Mapping[str, Case]  # by treatment
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    trails: tuple[Trail, ...] = ()

    def with_each_row(self, change: Callable[[Result], Result]) -> "Judgement":
        cases = {
            arm: replace(case, totals={name: change(row) for name, row in case.totals.items()})
            for arm, case in self.cases.items()
        }
        return replace(self, rows=tuple(map(change, self.rows)), cases=cases)


def outcome(variant: str, case: Case) -> Outcome:
    return Outcome(variant, tuple(Win(each.metric.name, case.p_value(each), case.is_clear(each)) for each in case.wins))


def judge_once(study: Study, measured: Measured) -> Judgement:
    frame, method = study.frame, study.questions.method
    table = significance.one_look(measured, frame, method)
    rows = results.rows(table | outlook(table, frame, study.priors, 1), frame, "fixed")
    # A test that could not be run has kept its share of alpha.
    table |= stark.tested(measured, frame, table["obstacle"], method.alpha / method.sides)
    cases = {
        arm: replace(study.case(arm, rows), barred=study.too_few(study.units), stark=stark.harms(table, frame, arm))
        for arm in frame.treatments
    }
    notes: tuple[str, ...] = (_caveat(table, frame),)
    if (run := study.evidence.ask(Dates())) and run.is_cut_short:
        cases, notes = {arm: _before_the_end(study, table, arm, case) for arm, case in cases.items()}, ()
    return Judgement(rows, cases, {arm: outcome(arm, case) for arm, case in cases.items()}, notes)


def _before_the_end(study: Study, table: Table, arm: str, case: Case) -> Case:
    """The one look is at the declared end. Whoever looks sooner may look again, so only the harm alarm counts."""
    frame, tests = study.frame, max(len(study.decision_frame.metrics), 1) * len(study.frame.treatments)
    z = table["z"][:, list(frame.treatments).index(arm), 0]
    rings = np.abs(z) >= anytime.harm_critical(study.units, ALARM_BUDGET / tests)
    return replace(
        case,
        waiting="It has not reached its `end`.",
        barred="There is no win before then, unless it has a `duration`.",
        unproven=tuple(name for name, is_proven in zip(frame.names, rings, strict=True) if not is_proven),
    )


def _caveat(table: Table, frame: Frame) -> str:
    note = "This is one look at a finished test. It assumes that the end was not chosen by watching the results."
    holds: dict[bool, list[str]] = {True: [], False: []}
    for place, metric in enumerate(frame.metrics):
        moved = table["significant"][place, :, 0]
        if metric.role in DECISION_ROLES and moved.any():
            holds[bool(np.all(np.abs(table["z"][place, :, 0][moved]) >= PEEKING_Z))].append(metric.name)
    if holds[True]:
        note += f" The change in {listed(holds[True])} would hold even if it was (|z| of {PEEKING_Z} or more)."
    if holds[False]:
        note += f" If it was, do not rely on the change in {listed(holds[False])} (|z| under {PEEKING_Z})."
    return note
