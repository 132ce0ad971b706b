"""Whether the platform itself can be trusted: three questions, answered from A/A tests and stored scorecards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twyman.lifecycle.aa_record import LEVEL, AaTest, MetricHealth, Rate, Status
from twyman.lifecycle.surprises import any_moment_p
from twyman.scorecard import Scorecard
from twyman.wording import counted, listed, p_clause, percent

FEWEST_UNITS = 200
MOST_LOST, FEWEST_LOST = 0.01, 20  # a share and a number of events: a loss past both is unhealthy

_OWN_AA_LEVEL = 0.002  # over the life of an experiment with `aa: true`
_MOST_QUOTED = 5


@dataclass(frozen=True)
class Answer:
    question: str
    status: Status
    findings: tuple[str, ...]
    needs: str | None  # what it would take to tell
    figures: dict[str, float | None]


@dataclass(frozen=True)
class Review:
    """What one experiment's stored scorecards say about the platform."""

    experiment: str
    is_split_tested: bool
    mismatch: str | None
    is_reconciled: bool
    disagreements: tuple[str, ...]
    aa_results: int  # these three count only with `aa: true`
    aa_significant: int
    aa_differences: tuple[str, ...]


def review(key: str, latest: Scorecard, full: Scorecard) -> Review:
    splits = [each for each in latest.findings if each.check == "srm" and each.status != "skipped"]
    books = [each for each in full.findings if each.check == "reconciliation" and each.status != "skipped"]
    is_aa = full.lineage.is_aa and not (full.blocked or latest.blocked)
    results = [
        (each, estimate)
        for each in full.results
        if is_aa and (estimate := each.estimate) and not each.segment and each.variant not in full.blinded
    ]
    differing = [each.metric for each, _ in results if any_moment_p(each, full) <= _OWN_AA_LEVEL / len(results)]
    return Review(
        experiment=key,
        is_split_tested=bool(splits),
        mismatch=next((each.message for each in splits if each.is_raised), None),
        is_reconciled=bool(books),
        disagreements=tuple(each.message for each in books if each.is_raised),
        aa_results=len(results),
        aa_significant=sum(estimate.significant for _, estimate in results),
        aa_differences=tuple(dict.fromkeys(differing)),
    )


def split(tests: Sequence[AaTest], reviews: Sequence[Review]) -> Answer:
    hashed = [each.traffic for each in tests if each.traffic.p_value is not None]
    tested = [each for each in reviews if each.is_split_tested]
    mismatched = [f"{each.experiment}: {each.mismatch}" for each in tested if each.mismatch]
    findings, p = [], hashed[-1].p_value if hashed else None
    is_uneven = p is not None and p < LEVEL
    if p is not None:
        last = hashed[-1]
        findings.append(
            f"With a fresh salt, the SDK's hash split {counted(last.units, 'real id')} into {last.halves[0]:,} and "
            f"{last.halves[1]:,}. Halves and slices {'are not' if is_uneven else 'are'} as planned ({p_clause(p)})."
        )
    if tested:
        findings.append(f"{len(mismatched)} of {counted(len(tested), 'recent experiment')} had a mismatch.")
    status = _status(is_bad=is_uneven or bool(mismatched), is_known=bool(findings))
    needs = f"It needs an A/A test with {FEWEST_UNITS} units, or a running experiment's scorecard."
    figures = {
        "salts": len(hashed),
        "units": hashed[-1].units if hashed else 0,
        "p_value": p,
        "experiments": len(tested),
        "mismatches": len(mismatched),
    }
    return _answer("Is the split as planned?", status, [*findings, *mismatched[:_MOST_QUOTED]], needs, figures)


def totals(tests: Sequence[AaTest], reviews: Sequence[Review], intake: Mapping[str, int]) -> Answer:
    """`intake` counts events by outcome since the server started."""
    compared = [each for each in reviews if each.is_reconciled]
    off = [each for each in compared if each.disagreements]
    findings = []
    if compared:
        findings.append(f"Totals differed from the record in {len(off)} of {counted(len(compared), 'experiment')}.")
    findings += [f"{each.experiment}: {text}" for each in off for text in each.disagreements][:_MOST_QUOTED]
    accepted, rejected, overloaded, failed = (
        intake.get(each, 0) for each in ("accepted", "rejected", "overloaded", "failed")
    )
    stored, dropped = (tests[-1].traffic.events, tests[-1].traffic.dropped) if tests else (0, 0)
    is_lossy = False
    for lost, kept, who, cure in [
        (rejected, accepted, "Since the server started, the collector rejected", "GET /v1/events/rejected says why."),
        (dropped, stored, "In the last A/A test's window, clients dropped", "Check their network and their queues."),
    ]:
        if lost + kept:
            is_much = lost >= FEWEST_LOST and lost > MOST_LOST * (lost + kept)
            is_lossy |= is_much
            share = f"{lost:,} of {counted(lost + kept, 'event')} ({percent(lost / (lost + kept))})"
            findings.append(f"{who} {share}. {cure if is_much else ''}".strip())
    if overloaded + failed:
        findings.append(f"The collector was too busy or unable to store {overloaded + failed:,}; clients send again.")
    status = _status(is_bad=is_lossy or bool(off), is_known=bool(compared))
    needs = "It needs a count or a sum with a `record`, in an experiment that has run for a whole day."
    figures = {"experiments": len(compared), "disagreeing": len(off), "accepted": accepted, "rejected": rejected}
    figures |= {"turned_away": overloaded + failed, "stored": stored, "dropped": dropped}
    return _answer("Do totals match the system of record?", status, findings, needs, figures)


def significance(
    tests: Sequence[AaTest], reviews: Sequence[Review], metrics: Mapping[str, MetricHealth], rate: Rate | None
) -> Answer:
    failing = [name for name, each in metrics.items() if each.status == "unhealthy"]
    untold = [name for name, each in metrics.items() if each.status == "unknown"]
    findings = [f"{rate}, over {counted(rate.splits, 'random split')}."] if rate else []
    findings += [f"{name} fails: {metrics[name].message} {metrics[name].remedy}" for name in failing[:_MOST_QUOTED]]
    if len(failing) > _MOST_QUOTED:
        findings.append(f"{listed(failing[_MOST_QUOTED:])} failed too.")
    if rate and untold:
        findings.append(f"It cannot tell for {listed(untold)}.")
    if tests and tests[-1].error:
        findings.append(f"The last A/A test covered no metric. {tests[-1].error}")
    results, significant = sum(each.aa_results for each in reviews), sum(each.aa_significant for each in reviews)
    if results:
        findings.append(f"In your own A/A experiments, {significant} of {counted(results, 'result')} were significant.")
    differences = [
        f"{each.experiment} is an A/A test, yet its arms differ in {listed(each.aa_differences)} beyond chance. "
        "Look for code or logging that treats them differently."
        for each in reviews
        if each.aa_differences
    ]
    is_bad = bool(failing or differences or (rate and rate.is_off(LEVEL)))
    status = _status(is_bad=is_bad, is_known=len(untold) < len(metrics))
    needs = f"It needs a metric, and an A/A test over the events of {FEWEST_UNITS} units, enough of them with a value."
    low, high = rate.interval if rate else (None, None)
    figures = {"rate": rate.share if rate else None, "low": low, "high": high, "splits": rate.splits if rate else 0}
    figures |= {"failing_metrics": len(failing), "own_results": results, "own_significant": significant}
    return _answer("Are about 5% of results significant?", status, [*findings, *differences], needs, figures)


def overall(answers: Sequence[Answer]) -> Status:
    statuses = {each.status for each in answers}
    return _status(is_bad="unhealthy" in statuses, is_known="unknown" not in statuses)


def _status(*, is_bad: bool, is_known: bool) -> Status:
    return "unhealthy" if is_bad else "healthy" if is_known else "unknown"


def _answer(
    question: str, status: Status, findings: Sequence[str], needs: str, figures: Mapping[str, float | None]
) -> Answer:
    return Answer(question, status, tuple(findings), needs if status == "unknown" else None, dict(figures))
