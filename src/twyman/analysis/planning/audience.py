"""Past events of the units that an experiment targets, as far as the events say who those are."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlglot import exp

from twyman.analysis.planning.past_logs import PastLogs
from twyman.query import sql
from twyman.query.relation import As, Field, Holds, Relation, lookup
from twyman.query.sql import col
from twyman.query.units import DAY
from twyman.wording import listed

_ON_TEXT: dict[str, Callable[[sql.Expr, Any], sql.Expr]] = {
    "in": sql.among,
    "not_in": lambda value, texts: exp.Not(this=sql.among(value, texts)),
}
_ON_NUMBERS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


class Audience(PastLogs):
    """A unit meets a rule if any of its events has a column of the attribute's name that does."""

    def visits(self, names: Iterable[str], *, clustered: bool = False) -> exp.Query:
        tests = [col("id").isin(query=ids) for ids in self._targeted().values() if ids]
        return sql.select(
            sql.cols(["id", "t", *["cluster"] * clustered]), super().visits(names, clustered=clustered), where=tests
        )

    def span(self, until: int) -> tuple[int, int] | None:
        """The latest stretch of a week or more that the logs cover, in whole days back from this instant."""
        covered = self.covered_days(until, 0)
        return (until + covered.start * DAY, until + covered.stop * DAY) if covered else None

    def notes(self) -> list[str]:
        unknown = [attribute for attribute, ids in self._targeted().items() if not ids]
        said = (
            f"The events cannot tell who meets the targeting on {listed(unknown)}, so every unit counts as if it did."
        )
        return [said] * bool(unknown) + ["Every unit counts as if it reached the trigger."] * bool(self.plan.trigger)

    def _targeted(self) -> dict[str, exp.Query | None]:
        found = {}
        for attribute, tests in self.plan.targeting.items():
            sources = map(self._source, self.enrolling)
            parts = [ids for log, unit, _ in sources if (ids := self._meeting(log, unit.name, attribute, tests))]
            found[attribute] = sql.union_all(parts) if parts else None
        return found

    def _meeting(self, log: Relation, unit: str, attribute: str, tests: Mapping[str, Any]) -> exp.Query | None:
        if (column := lookup(log, attribute)) is None:
            return None
        if tests.keys() <= _ON_TEXT.keys():
            reading, where = As.TEXT, [_ON_TEXT[name](col("v"), operand) for name, operand in tests.items()]
        elif tests.keys() <= _ON_NUMBERS.keys() and column.holds in (Holds.NUMBER, Holds.INTEGER):
            reading, where = As.NUMBER, [_ON_NUMBERS[name](col("v"), sql.lit(bound)) for name, bound in tests.items()]
        else:
            return None
        rows = log.read({"id": Field(unit, self.ids), "v": Field(column.name, reading)})
        return sql.select(sql.cols(["id"]), sql.subquery(rows, "log"), where=where)
