"""A table of past values, with a row or several for each unit."""

from collections.abc import Sequence
from itertools import chain

from sqlglot import exp

from twyman.analysis.job import Job
from twyman.analysis.salt.pool import MOST_METRICS, Outcomes, Pool
from twyman.errors import InputError, suggest
from twyman.query import sql, table
from twyman.query.fates import lacks_id
from twyman.query.formula import Formula, Measure, Term
from twyman.query.relation import As, Column, Field, Holds, Relation, lookup, require
from twyman.query.series import NOW
from twyman.query.sql import col
from twyman.query.units import UNITS, Enrolment
from twyman.spec.location import Location

_NUMERIC = (Holds.INTEGER, Holds.NUMBER, Holds.BOOLEAN)


def pool(job: Job, location: Location, unit: str | None, metrics: Sequence[str]) -> Pool:
    """A unit's rows are added up, and a unit with only empty cells has no value. `A/B` is a ratio of two columns."""
    job.progress(f"Reading {location.label}")
    relation = job.engine.attach(location)
    ids = require(relation, unit or "user_id", "the unit's id, which --unit names")
    names = list(dict.fromkeys(metrics)) or _numbers(relation, ids)
    if len(names) > MOST_METRICS:
        raise InputError(
            f"--metrics: there are {len(names)}, and up to {MOST_METRICS} can be balanced. Choose the key ones."
        )
    parts = {name: _columns(relation, name) for name in names}
    values = {column: f"value{n}" for n, column in enumerate(dict.fromkeys(chain(*parts.values())))}
    measures = {
        column: Measure(None, table.any_true if column.holds is Holds.BOOLEAN else table.add_up, name)
        for column, name in values.items()
    }
    rows = relation.read({"id": Field(ids.name, As.TEXT)} | {v: Field(c.name, As.NUMBER) for c, v in values.items()})
    tallies = {name: measures[column].tally(sql.finite(col(name))) for column, name in values.items()}
    units = sql.select(tallies, sql.subquery(rows, "log"), where=[~lacks_id(col("id"))], by=sql.cols(["id"]))
    job.engine.stage(UNITS, sql.select(sql.cols(["id", *tallies]) | {"unit": sql.over(exp.RowNumber())}, units))
    job.engine.stage(table.WIDE, sql.select(sql.cols(["unit", *tallies]), UNITS), reads="once")

    def formula(columns: Sequence[Column]) -> Formula:
        top, *bottom = (Term(measures[each], cap="auto") for each in columns)
        return Formula((top,), tuple(bottom), everyone=False)

    blocks = table.blocks({name: formula(columns) for name, columns in parts.items()}, Enrolment((), (), origin=0))
    return Outcomes(job.engine, blocks, NOW).pool(names)


def _numbers(relation: Relation, ids: Column) -> list[str]:
    if names := [each.name for each in relation.columns if each.holds in _NUMERIC and each != ids]:
        return names
    hint = suggest("", (each.name for each in relation.columns))
    raise InputError(f"{relation.label} has no column of numbers to balance. Name one with --metrics. {hint}")


def _columns(relation: Relation, metric: str) -> list[Column]:
    names = [metric] if lookup(relation, metric) else metric.split("/", 1)
    return [require(relation, name.strip(), "--metrics") for name in names]
