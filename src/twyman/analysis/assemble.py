"""Health first, then the numbers, then the verdicts: one path for every kind of input."""

import math
from dataclasses import replace

from twyman.analysis.job import Reporter, silent
from twyman.analysis.judgement import Judgement, judge_once
from twyman.analysis.measured import gather
from twyman.analysis.sequential import Sequential
from twyman.analysis.study import Study
from twyman.analysis.verdict import decide
from twyman.checks import run_checks
from twyman.checks.evidence import Evidence, Ledger
from twyman.query.fates import REASONS, Fate
from twyman.scorecard import Finding, Input, Scorecard

_OPEN = ("continue", "undecided")


def assemble(study: Study, *, reveal: bool, report: Reporter = silent) -> Scorecard:
    census, frame = study.evidence.census, study.frame
    sequential = Sequential(study, study.schedule) if study.schedule else None
    evidence = replace(study.evidence, judged_day=0 if sequential and not sequential.is_over else None)
    withheld = Judgement((), {arm: study.case(arm, ()) for arm in frame.treatments})
    judgement = withheld
    if study.metrics and (reveal or not _blocks(run_checks(evidence))):
        measured = gather(study.measure(), frame.names)
        judgement = sequential.judge(measured, report) if sequential else judge_once(study, measured)
        evidence = _judged(evidence, judgement)
        if not reveal and _blocks(run_checks(evidence)):
            judgement = withheld

    open_cases = [arm for arm, case in judgement.cases.items() if case.waiting and decide(case).verdict in _OPEN]
    blinded = tuple(open_cases) if study.questions.blind and not reveal else ()
    outcomes = tuple(each for arm, each in judgement.outcomes.items() if arm not in blinded)
    progress = sequential.progress() if sequential else None
    findings = run_checks(replace(evidence, progress=progress, outcomes=outcomes or None))
    return Scorecard(
        experiment=study.name,
        control=census.arms[0],
        units=dict(zip(census.arms, map(int, census.counts.sum(0)), strict=True)),
        verdicts={arm: decide(replace(case, findings=findings)) for arm, case in judgement.cases.items()},
        findings=findings,
        metrics=tuple(study.metrics),
        results=tuple(row for row in judgement.rows if row.variant not in blinded),
        method=study.questions.method,
        period=study.period,
        inputs=tuple(map(_accounted, evidence.ledgers)),
        choices=tuple(study.choices),
        notes=(*judgement.notes, *study.notes),
        progress=progress,
        trails=tuple(trail for trail in judgement.trails if trail.variant not in blinded),
        blinded=blinded,
        lineage=study.lineage,
    )


def _blocks(findings: tuple[Finding, ...]) -> bool:
    return any(finding.status == "block" for finding in findings)


def _judged(evidence: Evidence, judgement: Judgement) -> Evidence:
    """A verdict in a running test calls for the checks that run only once."""
    days = [each.day for each in judgement.outcomes.values() if each.settled and each.day]
    return replace(evidence, judged_day=math.ceil(max(days))) if days and evidence.judged_day == 0 else evidence


def _accounted(ledger: Ledger) -> Input:
    others = {REASONS[fate]: count for fate, count in sorted(ledger.fates.items()) if fate in REASONS and count}
    return Input(ledger.name, ledger.count(*Fate), ledger.count(Fate.USED, Fate.HISTORY), others)
