"""What concurrent experiments share: their exposures and events, read once, with each id as a dense number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import lacks_id
from twyman.query.relation import Column, Field
from twyman.query.sql import col

_STRANGER = 0  # in place of the number of an id that none of the experiments exposed


@dataclass(frozen=True)
class Staged:
    """Some fields of a relation, held in a stage."""

    label: str
    columns: Sequence[Column]
    stage: str
    names: Mapping[Field, str]

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        return sql.select({name: col(self.names[field]) for name, field in fields.items()}, self.stage)


def people(exposed: exp.Query) -> exp.Query:
    """Each id of these rows with its number, `person`."""
    ids = sql.select({}, exposed, by=sql.cols(["id"]))
    columns = {
        "id": col("id"),
        "person": sql.cast(sql.over(exp.RowNumber(), order=[sql.cast(sql.lit(0), "int")]), "int"),
    }
    return sql.select(columns, ids, where=[exp.Not(this=lacks_id(col("id")))])


def numbered(rows: exp.Query, numbers: str, *, strangers: bool = False) -> exp.Query:
    """The rows with a number for their `id`, or NULL if they lack one. `strangers` keeps the ids that have none."""
    own, is_stranger = col("id", "q"), sql.is_null(col("person"))
    number = sql.case((is_stranger, sql.case((exp.Not(this=lacks_id(own)), _STRANGER))), otherwise=col("person"))
    columns = sql.cols(rows.named_selects, "q") | {"id": sql.cast(number, "int")}
    if strangers:
        columns["stranger"] = sql.case((is_stranger.copy(), own.copy()))
    return sql.select(columns, rows, sql.join(sql.table(numbers), sql.same("id", "q", numbers), left=True))


def renumbered(stage: str, columns: Sequence[str], numbers: str | None) -> exp.Select:
    """Some columns of a stage, with its `id` as `numbered` gives it."""
    if numbers is None:
        return sql.select(sql.cols(["id", *columns]), stage)
    own = sql.join(sql.table(numbers), sql.same("id", stage, numbers))
    return sql.select({"id": col("person")} | sql.cols(columns, stage), stage, own)


def every_id(events: str, numbers: str) -> exp.Query:
    strangers = sql.select({}, events, where=[sql.not_null(col("stranger"))], by={"id": col("stranger")})
    return sql.union_all([strangers, sql.select(sql.cols(["id"]), numbers)])
