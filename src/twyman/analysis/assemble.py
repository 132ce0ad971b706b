"""Health first, then the numbers, then the verdicts: one path for every kind of input."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis import results
from twyman.analysis.summaries import Measured
from twyman.analysis.verdict import Case, decide
from twyman.checks import run_checks
from twyman.checks.evidence import Evidence, Ledger
from twyman.query.fates import REASONS, Fate
from twyman.scorecard import Input, MetricInfo, Period, Result, Scorecard, Segment
from twyman.spec.experiment import Questions
from twyman.wording import listed

PEEKING_Z = 3.04  # passed by chance in 2.1% of tests with 28 looks, and 5.1% with 672


@dataclass(frozen=True)
class Study:
    """An input, ready to be judged."""

    name: str
    questions: Questions
    metrics: Sequence[MetricInfo]
    slices: Sequence[Segment | None]
    evidence: Evidence
    measure: Callable[[], Iterable[Measured]]  # not called when a block withholds the results
    oec_hint: str
    period: Period | None = None
    choices: Sequence[str] = ()
    notes: Sequence[str] = ()


def assemble(study: Study, *, reveal: bool) -> Scorecard:
    census, method = study.evidence.census, study.questions.method
    findings = run_checks(study.evidence)
    control, *treatments = census.arms
    rows: tuple[Result, ...] = ()
    notes = list(study.notes)
    if study.metrics and (reveal or all(finding.status != "block" for finding in findings)):
        frame = results.Frame(study.metrics, treatments, study.slices)
        table = results.tabulate(study.measure(), frame, method)
        rows = results.rows(table, frame)
        notes.insert(0, _fixed_horizon(table, frame))

    metrics = {metric.name: metric for metric in study.metrics}
    verdicts = {}
    for arm in treatments:
        totals = {row.metric: row for row in rows if row.variant == arm and row.segment is None}
        verdicts[arm] = decide(Case(study.questions, findings, metrics, totals, study.oec_hint))
    return Scorecard(
        experiment=study.name,
        control=control,
        units=dict(zip(census.arms, map(int, census.counts.sum(0)), strict=True)),
        verdicts=verdicts,
        findings=findings,
        metrics=tuple(study.metrics),
        results=rows,
        method=method,
        period=study.period,
        inputs=tuple(map(_accounted, study.evidence.ledgers)),
        choices=tuple(study.choices),
        notes=tuple(notes),
    )


def _fixed_horizon(table: results.Table, frame: results.Frame) -> str:
    note = "This is one look at a finished test. It assumes that the end was not chosen by watching the results."
    robust, fragile = [], []
    for place, metric in enumerate(frame.metrics):
        moved = table["significant"][place, :, 0]
        if metric.role in ("oec", "guardrail") and moved.any():
            (robust if np.all(np.abs(table["z"][place, :, 0][moved]) >= PEEKING_Z) else fragile).append(metric.name)
    if robust:
        note += f" The change in {listed(robust)} is strong enough to hold even if it was (|z| of {PEEKING_Z} or more)."
    if fragile:
        note += f" If it was, do not rely on the change in {listed(fragile)} (|z| under {PEEKING_Z})."
    return note


def _accounted(ledger: Ledger) -> Input:
    others = {REASONS[fate]: count for fate, count in sorted(ledger.fates.items()) if fate in REASONS and count}
    return Input(ledger.name, ledger.count(*Fate), ledger.count(Fate.USED, Fate.HISTORY), others)
