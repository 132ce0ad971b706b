"""Step 2a: the one scan of a source. Each event gets its unit, its fate, and small codes for the filters it meets."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from twyman.query import sql
from twyman.query.blocks import washed_out
from twyman.query.fates import Fate, excluded, fate_of, has_fate, lacks_id
from twyman.query.formula import Filter, Selection
from twyman.query.relation import As, Field
from twyman.query.scan import Lookup, Scan
from twyman.query.sql import col
from twyman.query.units import DAY, UNITS
from twyman.spec.designs.groups import Switchback

_UNITS_IN_A_SAMPLE = 20_000


@dataclass(frozen=True)
class Clock:
    """Microseconds since 1970."""

    history_start: int
    start: int
    cutoff: int
    has_looks: bool = False  # there are earlier cut-offs too
    has_strays: bool = False  # some units were exposed before the start as well
    gaps: tuple[tuple[int, int], ...] = ()  # the excluded time ranges
    switchback: Switchback | None = None


@dataclass(frozen=True)
class Labelled:
    """A source after its scan."""

    stage: str
    rows: int
    has_history: bool
    cutoff: int
    shares: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # of rows, by lookup column and code

    def expected_rows(self, condition: Filter) -> float:
        """As if the columns were independent."""
        known = [(self.shares[name], codes) for name, codes in condition.codes if name in self.shares]
        return self.rows * math.prod(sum(shares.get(code, 0) for code in codes) for shares, codes in known)


def read(scan: Scan, keys: dict[str, Field]) -> exp.Query:
    """`keys` holds id and t, and perhaps event_id."""
    return scan.reader.relation.read(keys | {name: each for each, name in scan.reader.names.items()})


def latest(scan: Scan, keys: dict[str, Field], cutoff: int) -> exp.Query:
    """The time of the last event before the cut-off, in no row if there is none."""
    found = sql.select({"t": exp.Max(this=col("t"))}, sql.subquery(read(scan, keys), "log"), where=[col("t") < cutoff])
    return sql.select(sql.cols(["t"]), found, where=[sql.not_null(col("t"))])


def timed(scan: Scan, keys: dict[str, Field]) -> exp.Query:
    """A row if any event's time cannot be a midnight. Every zone's offset is in quarters of an hour."""
    rows = sql.subquery(read(scan, keys), "log")
    return sql.select(sql.cols(["t"]), rows, where=[(col("t") % (DAY // 96)).neq(0)]).limit(1)


def times_of_day(scan: Scan, keys: dict[str, Field]) -> exp.Query:
    """An event's time for each time of day, in UTC, that the log has."""
    rows, known = sql.subquery(read(scan, keys), "log"), [sql.not_null(col("t"))]
    return sql.select({"t": exp.Min(this=col("t"))}, rows, where=known, by={"of_day": col("t") % DAY})


def on_day_of_exposure() -> sql.Expr:
    """Of a labelled event that has only a date: it may have come before the exposure or after."""
    return sql.all_of([has_fate(Fate.BEFORE_EXPOSURE), col("age") > -DAY])


def labelled(scan: Scan, keys: dict[str, Field], clock: Clock, directory: str = UNITS, *, ages: bool) -> exp.Query:
    """`ages` keeps each event's time since first exposure, which only delays and windows need."""
    time, first = col("t", "e"), col("t", UNITS)
    no_id = lacks_id(col("id", "e"), integer=keys["id"].reading is As.INTEGER)
    unmatched = sql.is_null(col("unit", UNITS))
    # What follows a stray exposure before the start may already show the treatment.
    history_end = sql.least(sql.lit(clock.start), col("earliest", UNITS)) if clock.has_strays else clock.start
    washout = washed_out(clock.switchback, time)
    has_exceptions = "event_id" in keys or bool(clock.gaps or washout)
    counted = [
        (sql.all_of([time >= first, time < clock.cutoff]), Fate.USED),
        (sql.all_of([time < history_end, time >= clock.history_start, exp.Not(this=unmatched.copy())]), Fate.HISTORY),
    ]
    # Most events count, so those tests come first unless something can overrule them.
    tests = [
        *([] if has_exceptions else counted),
        (sql.is_null(time), Fate.NO_TIME),
        (time >= clock.cutoff, Fate.TOO_LATE),
        (time < clock.history_start, Fate.TOO_EARLY),
        # A missing id matches no unit, so only rows that did not match pay for this test.
        (sql.case((unmatched, no_id)), Fate.NO_ID),
        *([(col("repeated", "e"), Fate.REPEATED)] if "event_id" in keys else []),
        (sql.all_of([unmatched, time < clock.start]), Fate.TOO_EARLY),
        *washout,
        (unmatched, Fate.UNMATCHED),
        *excluded(time, clock.gaps),
        *(counted if has_exceptions else []),
    ]
    columns = {"unit": col("unit", UNITS), "fate": fate_of(*tests, otherwise=Fate.BEFORE_EXPOSURE)}
    columns["event_time"] = time
    if ages:
        columns["age"] = time - first
    columns |= {each.name: sql.narrowed(_code(each), len(each.values)) for each in scan.lookups.values()}
    columns |= {name: tree.copy() for tree, name in (scan.flags | scan.others).items()}
    computed = [tree for tree in scan.numbers if not isinstance(tree, exp.Column)]  # plain ones are clean already
    columns |= {
        name: sql.finite(tree.copy()) if tree in computed else tree.copy() for tree, name in scan.numbers.items()
    }
    columns["odd"] = sql.any_of([col("odd", "e"), *(sql.not_finite(tree.copy()) for tree in computed)])

    joins = [
        sql.join(
            sql.values(each.name, ["code", "spelt"], each.values.values()),
            each.key.eq(col("spelt", each.name)),
            left=True,
        )
        for each in scan.lookups.values()
        if not each.is_short
    ]
    joins.append(sql.join(sql.table(directory, UNITS), sql.same("id", "e", UNITS), left=True))
    return sql.select(columns, sql.subquery(_cleaned(scan, keys), "e"), *joins)


def _code(lookup: Lookup) -> sql.Expr:
    """NULL or 0 for a value that no filter names."""
    if not lookup.is_short:
        return col("code", lookup.name)
    spellings = exp.Array(expressions=[value.copy() for _, value in lookup.values.values()])
    return exp.ArrayPosition(this=spellings, expression=lookup.key.copy())


def _cleaned(scan: Scan, keys: dict[str, Field]) -> exp.Query:
    """Non-finite numbers become NULL and mark their row as odd. Repeats of an event id are marked."""
    names = scan.reader.names
    numbers = [name for each, name in names.items() if each.reading is As.NUMBER]
    columns = sql.cols(["id", "t", *names.values()]) | {name: sql.finite(col(name, "log")) for name in numbers}
    columns["odd"] = sql.any_of([sql.not_finite(col(name, "log")) for name in numbers])
    if "event_id" in keys:
        # The earliest usable copy counts. The other columns settle ties, so that every run keeps the same one.
        unusable = sql.flag(lacks_id(col("id"), integer=keys["id"].reading is As.INTEGER))
        order = [unusable, *(col(name, "log") for name in ("t", "id", *names.values()))]
        has_id = exp.Not(this=lacks_id(col("event_id"), integer=keys["event_id"].reading is As.INTEGER))
        columns["repeated"] = sql.all_of([has_id, sql.over(exp.RowNumber(), [col("event_id")], order) > 1])
    return sql.select(columns, sql.subquery(read(scan, keys), "log"))


def by_code(events: str, lookup: str) -> exp.Query:
    """How many of a sample of the labelled events have each code."""
    sample = [col("unit") <= _UNITS_IN_A_SAMPLE]
    return sql.select({"n": sql.count()}, events, where=sample, by={"code": sql.coalesce(col(lookup), 0)})


def meets(condition: Filter) -> list[sql.Expr]:
    """The tests that a labelled event must pass."""
    tests = [sql.among(col(name), sorted(codes)) if codes else exp.false() for name, codes in condition.codes]
    return [*tests, *map(col, condition.flags)]


def counts_now(selection: Selection, look: int | None = None) -> sql.Expr:
    """Whether a labelled event falls in its unit's window, and before the time of an earlier look."""
    tests = [has_fate(Fate.USED)]
    if look is not None:
        tests.append(col("event_time") < look)
    if selection.delay:
        tests.append(col("age") >= selection.delay)
    if selection.window:
        tests.append(col("age") < selection.horizon)
    return sql.all_of(tests)


def odd_rows(events: str, filters: Iterable[Filter]) -> exp.Query:
    """How many events have a non-finite number and are of a kind that some metric takes numbers from."""
    # A flag is NULL where its number is not finite, so only the codes can say what kind of event this is.
    kinds = {Filter(each.codes) for each in filters}
    return _count_meeting(events, [col("odd"), has_fate(Fate.USED, Fate.HISTORY)], kinds)


def blank_rows(events: str, value: str, filters: Iterable[Filter]) -> exp.Query:
    """How many events meet one of these filters and leave the value empty."""
    tests = [sql.is_null(col(value)), exp.Not(this=sql.coalesce(col("odd"), exp.false())), has_fate(Fate.USED)]
    return _count_meeting(events, tests, set(filters))


def _count_meeting(events: str, tests: list[sql.Expr], filters: set[Filter]) -> exp.Query:
    """Counts by kind first, so that a thousand filters are tested on a few rows."""
    tested = sorted({name for each in filters for name in (*dict(each.codes), *each.flags)})
    kinds = sql.select({"n": sql.count()}, events, where=tests, by=sql.cols(tested))
    total = sql.cast(sql.coalesce(exp.Sum(this=col("n")), 0), "bigint")
    return sql.select({"n": total}, kinds, where=[sql.any_of([sql.all_of(meets(each)) for each in filters])])
