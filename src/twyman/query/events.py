"""Step 2a: the one scan of a source. Each event gets its unit, its fate, and small codes for the filters it meets."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from twyman.query import dates, sql
from twyman.query.blocks import washed_out
from twyman.query.dates import Span
from twyman.query.fates import Fate, excluded, fate_of, has_fate, lacks_id
from twyman.query.formula import Filter, Selection
from twyman.query.relation import As, Field
from twyman.query.scan import Lookup, Scan
from twyman.query.sql import col
from twyman.query.units import DAY, UNITS
from twyman.spec.designs.groups import Switchback

_ODD = "odd_"  # before the name of a number, flags that it was not finite
_LONGEST_RETRY = 7 * DAY  # how far before the history an event's first copy is looked for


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

    @property
    def span(self) -> Span:
        """No event outside it can count."""
        return Span(self.history_start, self.cutoff)


@dataclass(frozen=True)
class Labelled:
    """A source after its scan."""

    stage: str
    rows: int
    has_history: bool
    cutoff: int
    shares: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # of rows, by lookup column and code
    span: Span = field(default_factory=Span)  # that was read
    is_distributed: bool = False  # as its engine is
    shared: str | None = None  # the stage of everyone's events, as `described`, if `stage` holds only the units'

    def expected_rows(self, condition: Filter) -> float:
        """As if the columns were independent."""
        known = [(self.shares[name], codes) for name, codes in condition.codes if name in self.shares]
        return self.rows * math.prod(sum(shares.get(code, 0) for code in codes) for shares, codes in known)


def read(scan: Scan, keys: dict[str, Field], span: Span) -> exp.Query:
    """A span's events. `keys` holds id and t, and perhaps event_id, whose first copy may be from before."""
    if "event_id" in keys and span.start is not None:
        span = Span(span.start - _LONGEST_RETRY, span.end)
    return dates.during(scan.reader.relation, keys | scan.fields, span)


def timed(events: exp.Query) -> exp.Query:
    """A row if any event's time cannot be a midnight. Every zone's offset is in quarters of an hour."""
    rows = sql.subquery(events, "log")
    return sql.select(sql.cols(["t"]), rows, where=[(col("t") % (DAY // 96)).neq(0)]).limit(1)


def times_of_day(events: exp.Query) -> exp.Query:
    """An event's time for each time of day, in UTC, that the log has."""
    return sql.select({"t": exp.Min(this=col("t"))}, sql.subquery(events, "log"), by={"of_day": col("t") % DAY})


def on_day_of_exposure() -> sql.Expr:
    """Of a labelled event that has only a date: it may have come before the exposure or after."""
    return sql.all_of([has_fate(Fate.BEFORE_EXPOSURE), col("age") > -DAY])


def described(scan: Scan, keys: dict[str, Field], span: Span, *, disputes: bool = False) -> exp.Query:
    """All about a span's events that no experiment has a part in.

    `disputes` flags the copies of an event that have one time and unit, and differ in another column.
    """
    rows = _cleaned(scan, keys, span, disputes=disputes)
    columns = sql.cols([name for name in rows.named_selects if name not in scan.fields], "e")
    columns |= {each.name: sql.narrowed(_code(each), len(each.values)) for each in scan.lookups.values()}
    columns |= {name: tree.copy() for tree, name in (scan.flags | scan.others | scan.numbers).items()}
    for tree, name in _computed(scan).items():
        columns |= {name: sql.finite(tree.copy()), _ODD + name: sql.not_finite(tree.copy())}
    joins = [
        sql.join(
            sql.values(each.name, ["code", "spelt"], each.values.values()),
            each.key.eq(col("spelt", each.name)),
            left=True,
        )
        for each in scan.lookups.values()
        if not each.is_short
    ]
    return sql.select(columns, sql.subquery(rows, "e"), *joins)


def labelled(
    scan: Scan,
    keys: dict[str, Field],
    clock: Clock,
    directory: str | exp.Query = UNITS,
    *,
    ages: bool,
    stage: str | None = None,
    strangers: bool = True,
) -> exp.Query:
    """The events of the clock's span. `stage` holds them `described` already, perhaps among others.

    `ages` keeps each event's time since first exposure, which only delays and windows need. Without `strangers`, only
    the units' events are kept, and `unclaimed` must count the others.
    """
    time, first = col("t", "e"), col("t", UNITS)
    no_id = lacks_id(col("id", "e"), integer=keys["id"].reading is As.INTEGER)
    repeated = _is_repeated(clock)
    unmatched = sql.is_null(col("unit", UNITS))
    # What follows a stray exposure before the start may already show the treatment.
    history_end = sql.least(sql.lit(clock.start), col("earliest", UNITS)) if clock.has_strays else clock.start
    washout = washed_out(clock.switchback, time)
    has_exceptions = "event_id" in keys or bool(clock.gaps or washout)
    counted = [
        (time >= first, Fate.USED),
        (sql.all_of([time < history_end, exp.Not(this=unmatched.copy())]), Fate.HISTORY),
    ]
    # Most events count, so those tests come first unless something can overrule them.
    tests = [
        *([] if has_exceptions else counted),
        # A missing id matches no unit, so only rows that did not match pay for this test.
        (sql.case((unmatched, no_id)), Fate.NO_ID),
        *([(repeated, Fate.REPEATED)] if "event_id" in keys else []),
        *washout,
        (unmatched, Fate.UNMATCHED),
        *excluded(time, clock.gaps),
        *(counted if has_exceptions else []),
    ]
    columns = {"unit": col("unit", UNITS), "fate": fate_of(*tests, otherwise=Fate.BEFORE_EXPOSURE)}
    columns["event_time"] = time
    if ages:
        columns["age"] = time - first
    columns |= sql.cols([each.name for each in scan.lookups.values()], "e")
    columns |= sql.cols([*scan.flags.values(), *scan.others.values(), *scan.numbers.values()], "e")
    columns["odd"] = sql.any_of([col(_ODD + name, "e") for name in (*_numbers(scan), *_computed(scan).values())])

    rows = sql.table(stage, "e") if stage else sql.subquery(described(scan, keys, clock.span), "e")
    known = sql.table(directory, UNITS) if isinstance(directory, str) else sql.subquery(directory, UNITS)
    own = sql.join(known, sql.same("id", "e", UNITS), left=strangers)
    # The history of those who are not units is left out, and counted with the rows of earlier dates.
    is_kept = [exp.Not(this=unmatched.copy()), time >= clock.start, no_id.copy(), *[repeated] * ("event_id" in keys)]
    in_span = clock.span.tests(time) if stage or "event_id" in keys else []
    return sql.select(columns, rows, own, where=[*in_span, *[sql.any_of(is_kept)] * strangers])


def unclaimed(stage: str, keys: dict[str, Field], clock: Clock) -> exp.Query:
    """What `labelled` would count if there were no units, in a column for each fate. The stage's ids are integers."""
    no_id, repeated = sql.is_null(col("id")), _is_repeated(clock) if "event_id" in keys else exp.false()
    has_id, is_first = exp.Not(this=no_id.copy()), exp.Not(this=sql.coalesce(repeated.copy(), exp.false()))
    tests = {
        Fate.NO_ID: no_id,
        Fate.REPEATED: sql.all_of([has_id, repeated]),
        Fate.UNMATCHED: sql.all_of([has_id.copy(), is_first, col("t") >= clock.start]),
    }
    counts = {fate.name.lower(): sql.count_if(test) for fate, test in tests.items()}
    return sql.select(counts, sql.table(stage, "e"), where=clock.span.tests(col("t")))


def _is_repeated(clock: Clock) -> sql.Expr:
    return col("copied_at", "e") >= clock.history_start - _LONGEST_RETRY


def _numbers(scan: Scan) -> list[str]:
    return [name for name, each in scan.fields.items() if each.reading is As.NUMBER]


def _computed(scan: Scan) -> dict[sql.Expr, str]:
    """The values that must be cleaned again. Plain columns are clean already."""
    return {tree: name for tree, name in scan.numbers.items() if not isinstance(tree, exp.Column)}


def _code(lookup: Lookup) -> sql.Expr:
    """NULL or 0 for a value that no filter names."""
    if not lookup.is_short:
        return col("code", lookup.name)
    spellings = exp.Array(expressions=[value.copy() for _, value in lookup.values.values()])
    return exp.ArrayPosition(this=spellings, expression=lookup.key.copy())


def _cleaned(scan: Scan, keys: dict[str, Field], span: Span, *, disputes: bool) -> exp.Query:
    """Non-finite numbers become NULL and are marked as odd. A repeat of an event id has the time of the copy before."""
    fields, numbers = scan.fields, _numbers(scan)
    columns = sql.cols(["id", "t", *fields]) | {name: sql.finite(col(name, "log")) for name in numbers}
    columns |= {_ODD + name: sql.not_finite(col(name, "log")) for name in numbers}
    if "event_id" in keys:
        # The earliest usable copy counts. The other columns settle ties, so that every run keeps the same one.
        unusable = sql.flag(lacks_id(col("id"), integer=keys["id"].reading is As.INTEGER))
        order = [unusable, *(col(name, "log") for name in ("t", "id", *fields))]
        has_id = exp.Not(this=lacks_id(col("event_id"), integer=keys["event_id"].reading is As.INTEGER))
        columns["copied_at"] = sql.case((has_id, sql.over(exp.Lag(this=col("t", "log")), [col("event_id")], order)))
        if disputes:
            by_all, by_keys = (sql.over(exp.Rank(), [col("event_id")], each) for each in (order, order[:3]))
            columns["disputed"] = sql.all_of([has_id.copy(), by_all.neq(by_keys)])
    return sql.select(columns, sql.subquery(read(scan, keys, span), "log"))


def by_code(events: str, lookup: str) -> exp.Query:
    """How many events that count have each code. The code is filled in afterwards, so that it can index an array."""
    counts = sql.select({"n": sql.count()}, events, where=[has_fate(Fate.USED, Fate.HISTORY)], by=sql.cols([lookup]))
    return sql.select({"code": sql.coalesce(col(lookup), 0), "n": col("n")}, counts)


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
