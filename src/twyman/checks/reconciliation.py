"""A metric whose total differs from a declared system of record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from twyman.checks.evidence import Evidence, Request
from twyman.scorecard import Chart, Finding, Line
from twyman.spec.records import Record
from twyman.stats.agreement import disagreement_z
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.wording import counted, listed, number, p_clause, percent, setting

_STRAY_ERRORS = 3
_ARM_LEVEL = 0.001  # and past the tolerance, so it takes no share of the budget for false alarms


@dataclass(frozen=True)
class Books:
    """Uncapped totals over all rows, by day. A declared total has one entry and no days."""

    label: str
    days: Sequence[date]
    logged: Array
    recorded: Array
    squares: Array  # the sum of the logged values' squares
    by_arm: Comparison | None = None  # logged over recorded


@dataclass(frozen=True)
class Totals(Request[Books]):
    metric: str


def check(evidence: Evidence) -> Finding | list[Finding]:
    declared = [(each.name, evidence.declared.get(each.name)) for each in evidence.metrics]
    records = {name: metric.record for name, metric in declared if metric and metric.record}
    if not records:
        return Finding("reconciliation", "skipped", "It needs a count or a sum with a `record` to compare it with.")
    raised, agreed, waiting = [], [], []
    for name, record in records.items():
        if record.total is not None and evidence.is_unfinished:
            waiting.append(f"The `total` of {name} is compared once the experiment is over.")
        elif (books := evidence.ask(Totals(name))) is None:
            waiting.append(
                f"For {name}, it needs a whole day of the experiment that both the log and the record cover."
            )
        elif finding := _mismatch(evidence, name, record, books):
            raised.append(finding)
        else:
            agreed.append(" ".join([_compared(name, books), *(text for _, text in _arms(evidence, record, books))]))
    if raised:
        return raised
    if not agreed:
        return Finding("reconciliation", "skipped", " ".join(waiting[:5]))
    return Finding("reconciliation", "pass", " ".join(["The totals are within tolerance.", *agreed[:5], *waiting[:5]]))


def _mismatch(evidence: Evidence, name: str, record: Record, books: Books) -> Finding | None:
    is_off = abs(books.logged.sum() - books.recorded.sum()) > record.tolerance * abs(books.recorded.sum())
    off_days = _off_days(books, record.tolerance) if books.days else []
    arms = list(_arms(evidence, record, books))
    if not (is_off or off_days or any(differs for differs, _ in arms)):
        return None
    seen = [_compared(name, books), f"The tolerance is {setting(record.tolerance)}."]
    if 0 < len(off_days) < len(books.days):
        gaps = (f"{books.days[n]} ({_gap(books.logged[n], books.recorded[n])})" for n in off_days)
        seen.append(f"It is clearly exceeded on {listed(gaps, most=5)}.")
    seen += [text for _, text in arms]
    remedy = (
        "Look for events that are lost or logged twice, and for refunds, taxes, test orders or a time zone that only "
        "one side has. If the gap is understood, narrow the record with `where` or raise its `tolerance`."
    )
    if books.days and not record.unit:
        remedy += " Give the record a `unit` column to learn whether the gap favours one arm."
    labels = tuple(map(str, books.days))
    lines = Line("Logged", tuple(books.logged.tolist())), Line("On record", tuple(books.recorded.tolist()))
    marked = tuple(labels[n] for n in off_days)
    return Finding(
        "reconciliation",
        "warn",
        " ".join([*seen, "A metric that does not match the books may not measure what it is taken to."]),
        remedy,
        metric=name,
        spoils=tuple(each.name for each in evidence.metrics if _is_made_of(evidence, each.name, name)),
        chart=Chart(f"Daily total of {name}", "path", "number", labels, lines, marked=marked) if labels else None,
    )


def _compared(name: str, books: Books) -> str:
    logged, recorded = books.logged.sum(), books.recorded.sum()
    when = "the experiment's dates"
    if books.days:
        when = f"the {counted(len(books.days), 'whole day')} that both cover ({books.days[0]} to {books.days[-1]})"
    return (
        f"Over {when}, {name} adds up to {_amount(logged)} in the log, against {_amount(recorded)} in {books.label} "
        f"({_gap(logged, recorded)})."
    )


def _amount(total: float) -> str:
    return f"{total:,.0f}" if total == round(total) else number(total)


def _gap(logged: float, recorded: float) -> str:
    if logged == recorded:
        return "0%"
    if not recorded:
        return "nothing on record"
    return percent(round((logged - recorded) / abs(recorded), 6) + 0.0, signed=True)


def _off_days(books: Books, tolerance: float) -> list[int]:
    """A day has fewer rows, so it is also allowed what a tolerable share of stray ones could do by chance."""
    gaps = books.logged - books.recorded
    allowed = tolerance * np.abs(books.recorded) + _STRAY_ERRORS * np.sqrt(tolerance * books.squares)
    # A row that is booked just after midnight moves to the next day, and is not lost.
    padded = np.pad(gaps, 1)
    is_moved = np.minimum(np.abs(gaps + padded[:-2]), np.abs(gaps + padded[2:])) < np.abs(gaps) / 2
    return np.flatnonzero((np.abs(gaps) > allowed) & ~is_moved).tolist()


def _arms(evidence: Evidence, record: Record, books: Books) -> Iterator[tuple[bool, str]]:
    """Whether the gap differs by arm, and that in words."""
    if books.by_arm is None:
        return
    control, *treatments = evidence.census.arms
    found, p_values = books.by_arm.adjusted, evidence.p_value(disagreement_z(books.by_arm))
    tested = np.flatnonzero(np.isfinite(p_values))
    different = [n for n in tested if p_values[n] <= _ARM_LEVEL / len(tested)]
    for n in different:
        ours, theirs = found.control.ravel()[n], found.treatment.ravel()[n]
        yield (
            bool(abs(theirs - ours) > record.tolerance),
            f"The gap differs by arm: {_gap(ours, 1)} in {control} and {_gap(theirs, 1)} in {treatments[n]} "
            f"({p_clause(p_values[n])}), which biases the result.",
        )
    if len(tested) and not different:
        yield False, "The gap was not found to differ by arm."


def _is_made_of(evidence: Evidence, name: str, part: str) -> bool:
    metric = evidence.declared.get(name)
    return name == part or (metric is not None and any(_is_made_of(evidence, each, part) for each in metric.parts))
