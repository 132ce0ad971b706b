"""Queries that describe an input which has no spec yet."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import is_blank
from twyman.query.relation import As, Field, Relation
from twyman.query.sql import col


def _rows(log: Relation, fields: Mapping[str, Field]) -> sql.Expr:
    return sql.subquery(log.read(fields), "log")


def _texts(columns: Mapping[str, str | None]) -> dict[str, Field]:
    return {key: Field(name, As.TEXT) for key, name in columns.items() if name}


def _spelt(name: str) -> sql.Expr:
    return exp.Min(this=exp.Trim(this=col(name)))


def _keys(names: Sequence[str]) -> dict[str, sql.Expr]:
    return {f"{name}_key": sql.folded(col(name)) for name in names}


def variety(log: Relation, columns: Sequence[str], *, fold: bool) -> exp.Query:
    """One row: the number of rows as `n`, and of each column's different values as `c0`, `c1` and so on."""
    fields = _texts({f"c{place}": name for place, name in enumerate(columns)})
    counts = {key: sql.count_distinct(sql.folded(col(key)) if fold else col(key)) for key in fields}
    return sql.select({"n": sql.count()} | counts, _rows(log, fields))


def variants(log: Relation, time: str, variant: str, experiment: str | None) -> exp.Query:
    """A row for each variant of each experiment, with the times of its first and last exposures."""
    names = _texts({"experiment": experiment, "variant": variant})
    columns = {name: _spelt(name) for name in names} | {"t0": exp.Min(this=col("t")), "t1": exp.Max(this=col("t"))}
    known = [sql.not_null(col("t")), *(exp.Not(this=exp.Paren(this=is_blank(col(name)))) for name in names)]
    return sql.select(columns, _rows(log, names | {"t": Field(time, As.INSTANT)}), where=known, by=_keys(list(names)))


def events(log: Relation, event: str, limit: int) -> exp.Query:
    """The commonest names of events."""
    named = [exp.Not(this=exp.Paren(this=is_blank(col("event"))))]
    rows = _rows(log, _texts({"event": event}))
    found = sql.select({"spelt": _spelt("event"), "n": sql.count()}, rows, where=named, by=_keys(["event"]))
    return found.order_by(col("n").desc(), col("spelt"), copy=False).limit(limit)


def carriers(log: Relation, number: str, event: str | None, limit: int) -> exp.Query:
    """The events that give a column a value other than zero, with their count as `n`."""
    names = _texts({"event": event})
    rows = _rows(log, names | {"x": Field(number, As.NUMBER)})
    columns = {name: _spelt(name) for name in names} | {"n": sql.count()}
    found = sql.select(columns, rows, where=[sql.finite(col("x")).neq(0)], by=_keys(list(names)))
    return found.order_by(col("n").desc(), *map(col, _keys(list(names))), copy=False).limit(limit)
