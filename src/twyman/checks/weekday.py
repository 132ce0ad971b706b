"""A run that is not whole weeks, and weekends that respond differently."""

import math

from twyman.checks import spans
from twyman.checks.budgets import WARNINGS
from twyman.checks.evidence import Evidence
from twyman.checks.spans import Change, Dates, Run
from twyman.scorecard import Chart, Finding
from twyman.wording import days, listed, p_clause

_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CLOCK_CHANGE = 1.01 / 24
_HARMLESS_SHARE = 0.05  # of the run: a day in three weeks
_SUSPECT_Z, _CONFIRMING_Z = 1.64, 2.58
_SETTLED_DAY = 3


def check(evidence: Evidence) -> Finding | list[Finding]:
    run = evidence.ask(Dates()) if evidence.period and _has_finished(evidence) else None
    run = None if run is None or run.is_cut_short else run
    reason = spans.obstacle(evidence)
    everything = [] if reason else list(spans.changes(evidence))
    tests = sorted((each for each in everything if each.panel == spans.weekends()), key=lambda each: -abs(each.z))
    raised = [
        _weekend(each)
        for each in tests
        if each.p_value <= WARNINGS["weekday"] / len(tests)
        and each.is_material
        and not _is_novelty(evidence, each, everything)
    ]
    if run and not _is_balanced(run):
        raised.append(_uneven(run))
    if raised:
        return raised
    passed = ["The run covers the days of the week evenly."] if run else []
    if tests:
        passed.append(f"No effect on {spans.tested(tests)} was found to differ at weekends.")
    if passed:
        p = min(1, tests[0].p_value * len(tests)) if tests else None
        return Finding("weekday", "pass", " ".join(passed), p_value=p)
    return Finding("weekday", "skipped", reason or "It needs enough active units that have had a whole week.")


def _has_finished(evidence: Evidence) -> bool:
    """By running out. A sequential verdict may come on any day, and is valid there."""
    if evidence.progress is None:
        return True
    settled = sum(each.settled is not None for each in evidence.outcomes or ())
    return evidence.progress.is_over and settled < len(evidence.census.arms) - 1


def _is_balanced(run: Run) -> bool:
    slack = max(_CLOCK_CHANGE, _HARMLESS_SHARE * run.length if run.length > 20 else 0)
    return any(max(1, math.ceil((low - slack) / 7)) * 7 <= high + slack for low, high in run.readings)


def _uneven(run: Run) -> Finding:
    weeks = int(run.length // 7)
    extra = min(6, max(1, round(run.length - 7 * weeks)))
    names = [_NAMES[(run.first_weekday + n) % 7] for n in range(7)]
    if weeks:
        seen = (
            f"not whole weeks, so {listed(names[:extra])} count{'s' * (extra == 1)} for more than the rest of the week"
        )
    else:
        seen = f"less than a week, so it has little or nothing from {listed(names[extra:])}"
    return Finding(
        "weekday",
        "warn",
        f"The experiment ran for {days(round(run.length, 1))} days. That is {seen}. People behave differently from day "
        "to day, so the effect over a usual week may differ.",
        f"Run it for {7 * (weeks + 1)} days, and plan whole weeks next time.",
    )


def _is_novelty(evidence: Evidence, change: Change, everything: list[Change]) -> bool:
    """After a Monday start, units are older at the weekend. Weeks that begin on their day 3 put it in the middle."""
    own = [each for each in everything if (each.metric, each.variant) == (change.metric, change.variant)]
    if not any(abs(each.relative_z) > _SUSPECT_Z for each in own if each is not change):
        return False
    return (change.also_in(evidence, spans.weekends(_SETTLED_DAY)) or 0) < _CONFIRMING_Z


def _weekend(change: Change) -> Finding:
    line = spans.line(change, [change.spanned.lifts(span) for span in (0, 1)])
    labels = ("Monday to Friday", "Saturday and Sunday")
    return Finding(
        "weekday",
        "warn",
        f"The effect of {change.variant} on {change.subject} is {change.spoken(0)} on weekdays and {change.spoken(1)} "
        f"at weekends, for the same units ({p_clause(change.p_value)}). The result is an average of the two, and holds "
        "only for whole weeks.",
        "Judge it over whole weeks, and find out what people do differently at weekends.",
        metric=change.metric.name,
        p_value=change.p_value,
        variant=change.variant,
        chart=Chart(f"Lift in {change.subject}, by part of the week", "intervals", "lift", labels, (line,)),
    )
