"""Queries that narrow the stage `units`: exclusions, bots and triggers."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.blocks import own_id
from twyman.query.cells import MISSING, code_of
from twyman.query.events import meets
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Filter
from twyman.query.sql import col
from twyman.query.units import FIRSTS, SEEN, UNITS, WHOLE, Enrolment

LEAVING, REACHED = "leaving", "reached"  # stages with a `unit`, and perhaps the `at_time` when it left or got there
REACH = "reach"  # the column of `units` for phase x arm x whether it triggered


def has_value(column: str, values: Sequence[str]) -> sql.Expr:
    """Over `seen`. Values are named as a report shows them."""
    named = [sql.folded(sql.lit("" if value == MISSING else value)) for value in values]
    return sql.among(sql.folded(sql.coalesce(col(column), "")), named)


def entered_with(test: sql.Expr) -> exp.Query:
    """The units whose first exposure passes a test on `seen`."""
    rows = sql.select(sql.cols(["id", "t"]), SEEN, where=[has_fate(Fate.USED), test])
    at_first = sql.all_of([sql.same("id", "q", UNITS), sql.same("t", "q", UNITS)])
    return sql.select({}, rows, sql.join(sql.table(UNITS), at_first), by=sql.cols(["unit"]))


def is_crawler(column: str, pattern: str) -> sql.Expr:
    """Over `seen`. Each different user agent meets the long pattern only once."""
    agents = sql.select({"n": sql.count()}, SEEN, where=[has_fate(Fate.USED)], by={"agent": col(column)})
    # Testing the count as well keeps an engine from moving the pattern below the grouping.
    matches = exp.RegexpLike(this=sql.case((col("n") > 0, col("agent"))), expression=sql.lit(pattern))
    matching = sql.select(sql.cols(["agent"]), agents, where=[matches])
    return exp.In(this=col(column), query=exp.Subquery(this=matching))


def named(ids: Sequence[str], *, in_blocks: bool = False) -> exp.Query:
    wanted = sql.values("named", ["spelt"], [(each,) for each in set(ids)])
    own = own_id(col("id")) if in_blocks else sql.cast(col("id"), "text")
    return sql.select(sql.cols(["unit"]), UNITS, sql.join(wanted, own.eq(col("spelt"))))


def only_between(arms: Sequence[str], start: int, end: int) -> exp.Query:
    """By arm, the ids that were exposed in an excluded time range and never outside one."""
    rows = sql.select(
        {"arm": exp.Min(this=code_of(col("variant"), arms)), "t": exp.Min(this=col("t"))},
        SEEN,
        where=[has_fate(Fate.EXCLUDED)],
        by=sql.cols(["id"]),
    )
    tests = [sql.is_null(col("id", FIRSTS)), col("arm", "q") >= 0, col("t", "q") >= start, col("t", "q") < end]
    others = sql.join(sql.table(FIRSTS), sql.same("id", "q", FIRSTS), left=True)
    return sql.select({"n": sql.count()}, rows, others, where=tests, by=sql.cols(["arm"], "q"))


def events_between(events: str, start: int, end: int) -> exp.Query:
    during = [has_fate(Fate.EXCLUDED), col("event_time") >= start, col("event_time") < end]
    return sql.select({"n": sql.count()}, events, where=during)


def too_busy(events: str, condition: Filter, most: int, origin: int, period: int) -> exp.Query:
    """The units with more than `most` events in a period, and when that was first so."""
    place = exp.Floor(this=(col("event_time") - origin) / sql.lit(float(period)))
    periods = sql.select(
        {"n": sql.count(), "at_time": exp.Max(this=col("event_time"))},
        events,
        where=[has_fate(Fate.USED, Fate.HISTORY, Fate.BEFORE_EXPOSURE), *meets(condition)],
        by={"unit": col("unit"), "place": place},
    )
    columns = {"at_time": exp.Min(this=col("at_time"))}
    return sql.select(columns, periods, where=[col("n") > most], by=sql.cols(["unit"]))


def reached(events: str, condition: Filter) -> exp.Query:
    """When each unit first met the trigger, from its exposure on."""
    columns = {"at_time": exp.Min(this=col("event_time"))}
    return sql.select(columns, events, where=[has_fate(Fate.USED), *meets(condition)], by=sql.cols(["unit"]))


def count(stage: str, enrolment: Enrolment) -> exp.Query:
    """By phase and arm, the units that are in a stage and count at the cut-off."""
    keys = {"series": sql.lit(0), "cell": col(WHOLE.column)}
    return sql.select({"n": sql.count()}, UNITS, _with(stage), where=enrolment.stayed(), by=keys)


def without(enrolment: Enrolment) -> exp.Query:
    """`units` less `leaving`."""
    return _units(enrolment, {}, _with(LEAVING, left=True), [sql.is_null(col("unit", LEAVING))])


def until_they_left(enrolment: Enrolment) -> exp.Query:
    """`units`, where those in `leaving` count only at the looks before they left."""
    left: sql.Expr = col("at_time")
    if enrolment.has_switchers:
        left = sql.least(left, col("until_time"))
    return _units(enrolment, {"until_time": left}, _with(LEAVING, left=True), [])


def with_reach(enrolment: Enrolment) -> exp.Query:
    cell = sql.cast(col(WHOLE.column) * 2 + sql.flag(sql.not_null(col("at_time"))), "int")
    return _units(enrolment, {REACH: cell}, _with(REACHED, left=True), [])


def from_trigger(enrolment: Enrolment) -> exp.Query:
    """The units in `reached`, as if that had been their first exposure."""
    return _units(enrolment, {"t": col("at_time")}, _with(REACHED), [])


def _with(stage: str, *, left: bool = False) -> exp.Join:
    return sql.join(sql.table(stage), sql.same("unit", UNITS, stage), left=left)


def _units(enrolment: Enrolment, changed: Mapping[str, sql.Expr], join: exp.Join, where: list[sql.Expr]) -> exp.Query:
    return sql.select(sql.cols(enrolment.columns, UNITS) | dict(changed), UNITS, join, where=where)
