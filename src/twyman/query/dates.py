"""Reading only the rows of some dates, so that a store can skip the files, row groups and partitions of others."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, runtime_checkable

from sqlglot import exp

from twyman.query import sql
from twyman.query.relation import Field, Relation
from twyman.query.sql import col
from twyman.query.units import DAY

_WRITABLE = range(-(10**16), 10**17)  # from 1653 to 5138, which every engine can spell


@dataclass(frozen=True)
class Span:
    """From `start` to just before `end`, in microseconds since 1970. None leaves that side open."""

    start: int | None = None
    end: int | None = None

    @property
    def writable(self) -> "Span":
        """Open on a side that not every engine could spell."""
        return Span(*(edge if edge is not None and edge in _WRITABLE else None for edge in (self.start, self.end)))

    def tests(self, time: sql.Expr) -> list[sql.Expr]:
        since: list[sql.Expr] = [] if self.start is None else [time >= self.start]
        return since if self.end is None else [*since, time < self.end]

    def covers(self, other: "Span") -> bool:
        return self | other == self

    def __or__(self, other: "Span") -> "Span":
        return Span(
            None if self.start is None or other.start is None else min(self.start, other.start),
            None if self.end is None or other.end is None else max(self.end, other.end),
        )

    def overlaps(self, other: "Span") -> bool:
        return all(a.start is None or b.end is None or a.start < b.end for a, b in ((self, other), (other, self)))

    def on_stored(self, column: sql.Expr, read: Callable[[sql.Expr], sql.Expr], zone: str | None) -> list[sql.Expr]:
        """Tests on a time as it is stored, which no row of the span fails. `read` gives a text the column's type.

        `zone` is that of a column of clock readings, and None for one of instants. No zone is a day away from UTC.
        """
        slack = 0 if zone in (None, "UTC") else DAY
        tests: list[sql.Expr] = []
        for test, edge, shift in ((exp.GTE, self.writable.start, -slack), (exp.LT, self.writable.end, slack)):
            if edge is not None:
                clock = datetime(1970, 1, 1) + timedelta(microseconds=edge + shift)
                written = sql.lit(clock.isoformat(" ") + ("" if zone else "+00:00"))
                tests.append(test(this=column.copy(), expression=read(written)))
        return tests


@runtime_checkable
class Prunable(Protocol):
    """A relation whose store cannot see through the way that it reads a time."""

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        """`read`, less any rows that the store can tell are outside the span. `time` is a key of `fields`."""


@runtime_checkable
class Distant(Protocol):
    """A relation whose rows may be in another database, from which `read` would fetch every date."""

    def tally(self, fields: Mapping[str, Field], cutoff: int) -> Counter[str] | None:
        """The counts of `unread`, or None if the engine is to make them."""


def near(relation: Relation, fields: Mapping[str, Field], span: Span, time: str) -> exp.Query:
    return relation.read_near(fields, time, span) if isinstance(relation, Prunable) else relation.read(fields)


def tally(relation: Relation, fields: Mapping[str, Field], cutoff: int) -> Counter[str] | None:
    return relation.tally(fields, cutoff) if isinstance(relation, Distant) else None


def during(relation: Relation, fields: Mapping[str, Field], span: Span, time: str = "t") -> exp.Query:
    """`relation.read`, for the rows of a span."""
    rows = near(relation, fields, span, time)
    tests = span.tests(col(time)) or [sql.not_null(col(time))]
    return sql.select(sql.cols(fields), sql.subquery(rows, "dated"), where=tests)


def latest(rows: exp.Query) -> exp.Query:
    """The last `t`, in no row if there is none."""
    found = sql.select({"t": exp.Max(this=col("t"))}, rows)
    return sql.select(sql.cols(["t"]), found, where=[sql.not_null(col("t"))])


def unread(relation: Relation, fields: Mapping[str, Field], cutoff: int) -> exp.Query:
    """How many rows there are in all, with no time, and from the cut-off on.

    They are three counts, since a store's statistics answer the first two and narrow the third.
    """
    untimed = sql.select(sql.cols(["t"]), relation.read(fields), where=[sql.is_null(col("t"))])
    picked = {"total": relation.read(fields), "untimed": untimed, "late": during(relation, fields, Span(cutoff))}
    return sql.union_all([sql.select({"kind": sql.lit(name), "n": sql.count()}, rows) for name, rows in picked.items()])
