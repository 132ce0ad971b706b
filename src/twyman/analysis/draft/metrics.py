"""Metrics to start from: an event log's commonest events, and its numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from twyman.analysis import guess
from twyman.analysis.draft.survey import Log, first, variety
from twyman.analysis.job import Job
from twyman.analysis.probes.losses import COUNTER_NAMES
from twyman.errors import InputError
from twyman.query import inspection, sql
from twyman.query.relation import Holds

_EVENTS_READ = 200
_MOST_EVENTS = 8
_MOST_NUMBERS = 8
_MOST_CARRIERS = 2  # a number that more kinds of event carry gets one metric over all of them
_CALENDAR = ("year", "month", "week", "day", "hour", "hr", "dt")  # as partitions are named


@dataclass(frozen=True)
class Proposal:
    name: str
    kind: str
    value: str | None = None
    where: str | None = None

    @property
    def keys(self) -> dict[str, str]:
        is_delay = self.kind == "mean" and "ms" in guess.words(self.value or "")
        goal = "decrease" if is_delay or guess.goal(self.name) == "decrease" else None
        keys = {"kind": self.kind, "value": self.value, "where": self.where, "goal": goal}
        return {key: text for key, text in keys.items() if text}

    @property
    def promise(self) -> tuple[bool, ...]:
        """Sorts higher for the likelier OEC."""
        is_revenue = self.kind == "sum" and guess.is_money(self.value or "")
        return "goal" not in self.keys, guess.is_outcome(self.name), self.kind == "conversion", is_revenue


@dataclass(frozen=True)
class Measurable:
    log: Log
    event_id: str | None
    metrics: list[Proposal]


def slug(text: str) -> str:
    return "_".join(guess.words(text))[:48] or "event"


def read_source(job: Job, log: Log, name: str) -> Measurable:
    job.progress(f"Reading {log.path}")
    event = first(guess.event_columns(log.others))
    metrics = [*_counts(job, log, name, event), *_numbers(job, log, event)]
    if visit := first(guess.visit_columns(log.others)):
        metrics.append(Proposal("visits", "distinct", visit))
    return Measurable(log, _event_id(job, log), metrics)


def _counts(job: Job, log: Log, name: str, event: str | None) -> Iterator[Proposal]:
    found = job.engine.fetch(inspection.events(log.relation, event, _EVENTS_READ))["spelt"].tolist() if event else []
    # What matters most, such as a purchase, is often rare.
    chosen = sorted(found, key=lambda each: not guess.is_outcome(each))[:_MOST_EVENTS]
    filters: list[tuple[str, str | None]]
    filters = [(slug(each), _equals(event, each)) for each in found if event and each in chosen]
    for label, where in filters or [(name, None)]:
        yield Proposal(f"{label}_count", "count", where=where)
        yield Proposal(f"{label}_rate", "conversion", where=where)


def _numbers(job: Job, log: Log, event: str | None) -> Iterator[Proposal]:
    labels = [
        *guess.variant_columns(log.others),
        *guess.experiment_columns(log.others),
        *guess.visit_columns(log.others),
    ]
    columns = [column for column in log.others if guess.is_measurement(column) and column.name not in labels]
    columns = [column for column in columns if slug(column.name) not in (*_CALENDAR, *COUNTER_NAMES["sequence"])]
    for column in sorted(columns, key=lambda each: not guess.adds_up(each.name))[:_MOST_NUMBERS]:
        try:
            found = job.engine.fetch(inspection.carriers(log.relation, column.name, event, _MOST_CARRIERS + 1))
        except InputError:  # some of its cells are not numbers, so the analysis would refuse it
            continue
        if not found["n"].sum():
            continue
        kind = "sum" if guess.adds_up(column.name) and column.holds is not Holds.BOOLEAN else "mean"
        carriers = found["event"].tolist() if event else []
        if event and len(carriers) <= _MOST_CARRIERS and all(carriers):
            for each in carriers:
                yield Proposal(f"{slug(each)}_{slug(column.name)}", kind, column.name, _equals(event, each))
        else:
            yield Proposal(slug(column.name), kind, column.name)


def _event_id(job: Job, log: Log) -> str | None:
    """A wrong guess would drop real events, so the column must be at least as varied as the units and the times."""
    column = first(guess.event_id_columns(log.others))
    if column is None:
        return None
    rows, [ids] = variety(job, log.relation, [column])
    if not rows / 2 <= ids < rows:
        return column if ids == rows else None
    _, [units, times] = variety(job, log.relation, [log.unit, log.time])
    return column if ids > units and ids >= times else None


def _equals(column: str, text: str) -> str:
    name = exp.column(column, quoted=not re.fullmatch(r"\w+", column))
    return name.eq(sql.lit(text)).sql(dialect="duckdb")
