"""Health first, then the numbers, then the verdicts: one path for every kind of input."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from twyman.analysis import designs
from twyman.analysis.dilution import diluted
from twyman.analysis.job import Reporter, silent
from twyman.analysis.judgement import Judgement, judge_once
from twyman.analysis.measured import gather
from twyman.analysis.scope import scope
from twyman.analysis.sequential import Sequential
from twyman.analysis.study import Study
from twyman.analysis.verdict import Case, decide
from twyman.checks import Examination, concealed, is_gated
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence, Ledger, Outcome
from twyman.query.fates import REASONS, Fate
from twyman.scorecard import Finding, Input, Result, Scorecard, Verdict

_OPEN = ("continue", "undecided")
_HELD = "A trust check casts doubt on the OEC, so there can be no win for now. The finding is hidden with the results."


def assemble(study: Study, *, reveal: bool, report: Reporter = silent) -> Scorecard:
    study = designs.adapted(study)
    census, frame = study.evidence.census, study.frame
    sequential = Sequential(study, study.schedule) if study.schedule else None
    evidence = replace(
        study.evidence,
        judged_day=0 if sequential and not sequential.is_over else None,
        questions=study.questions,
        metrics=study.metrics,
        period=study.period,
        priors=study.priors,
        maturity=sequential.maturity if sequential else None,
    )
    withheld = Judgement((), {arm: study.case(arm, ()) for arm in frame.treatments})
    judgement, fit = withheld, None
    if study.metrics and (reveal or not is_gated(evidence)):
        measured = gather(study.measure(), frame.names)
        judgement = sequential.judge(measured, report) if sequential else judge_once(study, measured)
        if study.fit:
            aborted = [arm for arm, case in judgement.cases.items() if decide(case).verdict == "abort"]
            fit = study.fit(measured, aborted)
            judgement = judgement.with_each_row(fit.pooled)
        effects = Effects(
            study.metrics, frame.treatments, frame.slices, measured.comparison, measured.moments, judgement.rows
        )
        evidence = replace(_judged(evidence, judgement), effects=effects)

    evidence = replace(evidence, progress=sequential.progress() if sequential else None)
    report("Checking for pitfalls")
    is_blind = study.questions.blind and not reveal
    blinded = _still_open(judgement, ()) if is_blind else ()
    examination = Examination(evidence)
    findings = examination.findings(_shown(judgement, blinded))
    if is_blind and (held := [arm for arm in _still_open(judgement, findings) if arm not in blinded]):
        # A win that is spoiled is no verdict. The finding may be hidden too, so the case itself must bar the win.
        barred = {arm: replace(judgement.cases[arm], barred=_HELD, reversed_metrics=()) for arm in held}
        judgement, blinded = replace(judgement, cases={**judgement.cases, **barred}), (*blinded, *held)
        findings = examination.findings(_shown(judgement, blinded))
    if not reveal and _blocks(findings) and judgement is not withheld:
        judgement = withheld
        findings = concealed(examination.findings(), frame.treatments)
    findings = concealed(findings, blinded)
    card = Scorecard(
        experiment=study.name,
        control=census.arms[0],
        units=dict(zip(census.arms, map(int, census.counts.sum(0)), strict=True)),
        verdicts=_verdicts(study, judgement, findings),
        findings=findings,
        metrics=tuple(study.metrics),
        results=tuple(_marked((row for row in judgement.rows if row.variant not in blinded), findings)),
        method=study.questions.method,
        period=study.period,
        inputs=tuple(map(accounted, evidence.ledgers)),
        choices=tuple(study.choices),
        notes=(*judgement.notes, *study.notes),
        progress=evidence.progress,
        trails=tuple(trail for trail in judgement.trails if trail.variant not in blinded),
        blinded=blinded,
        lineage=study.lineage,
        scope=tuple(scope(study)),
        exclusions=tuple(study.exclusions),
        diluted=tuple(each for each in diluted(evidence) if each.variant not in blinded and judgement is not withheld),
    )
    if judgement is withheld or blinded:
        return card
    card = fit.onto(card) if fit else card
    for extend in study.extensions:
        card = extend(card, measured)
    return card


def _shown(judgement: Judgement, blinded: Sequence[str]) -> list[Outcome]:
    return [each for arm, each in judgement.outcomes.items() if arm not in blinded]


def _cases(judgement: Judgement, findings: Sequence[Finding]) -> dict[str, Case]:
    return {
        arm: replace(case, findings=[each for each in findings if each.status == "block" or each.concerns(arm)])
        for arm, case in judgement.cases.items()
    }


def _still_open(judgement: Judgement, findings: Sequence[Finding]) -> tuple[str, ...]:
    cases = _cases(judgement, findings)
    return tuple(arm for arm, case in cases.items() if case.waiting and decide(case).verdict in _OPEN)


def _verdicts(study: Study, judgement: Judgement, findings: Sequence[Finding]) -> dict[str, Verdict]:
    cases = _cases(judgement, findings)
    verdicts = {arm: decide(case) for arm, case in cases.items()}
    if study.unexcluded and any(each.verdict == "ship" for each in verdicts.values()):
        whole = study.unexcluded()
        return {arm: decide(replace(cases[arm], needs_exclusions=whole[arm].verdict != "ship")) for arm in cases}
    return verdicts


def _blocks(findings: tuple[Finding, ...]) -> bool:
    return any(finding.status == "block" for finding in findings)


def _marked(rows: Iterable[Result], findings: Sequence[Finding]) -> Iterator[Result]:
    """Without the dimensions that are withheld, and with what spoils each result."""
    withheld = {name for each in findings for name in each.withholds}
    spoiling = [(each, set(each.spoils)) for each in findings if each.spoils]
    for row in rows:
        if row.segment is None or row.segment.name not in withheld:
            checks = [each.check for each, names in spoiling if row.metric in names and each.concerns(row.variant)]
            yield replace(row, spoiled_by=tuple(dict.fromkeys(checks))) if checks else row


def _judged(evidence: Evidence, judgement: Judgement) -> Evidence:
    """A verdict in a running test calls for the checks that run only once."""
    days = [each.day for each in judgement.outcomes.values() if each.settled and each.day]
    return replace(evidence, judged_day=math.ceil(max(days))) if days and evidence.judged_day == 0 else evidence


def accounted(ledger: Ledger) -> Input:
    others = {REASONS[fate]: count for fate, count in sorted(ledger.fates.items()) if fate in REASONS and count}
    return Input(ledger.name, ledger.count(*Fate), ledger.count(Fate.USED, Fate.HISTORY), others)
