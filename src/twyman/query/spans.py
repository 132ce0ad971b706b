"""A metric's parts, for each unit and each of some spans of its time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import Labelled, counts_now, meets
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Measure, Term
from twyman.query.moments import Variables
from twyman.query.sql import col
from twyman.query.units import DAY, UNITS, WHOLE
from twyman.query.wall_clock import WallClock

SPANS = "spans"
VISIT_GAP = DAY // 48
Sides = Sequence[Sequence[Term]]  # a numerator, and perhaps a denominator
_KEYS = ("unit", "t", WHOLE.column)


def name(span: int, side: int) -> str:
    return f"span{span}_{side}"


@dataclass(frozen=True)
class Spans:
    """Each test picks a span's events by their event_time, t, elapsed, within_week and perhaps visit."""

    sides: Sides
    tests: Sequence[sql.Expr]
    eligible: Sequence[sql.Expr]
    wall: WallClock
    numbers_visits: bool

    def by_unit(self, sources: Mapping[str, Labelled]) -> exp.Query:
        """With the largest size of each side as size0, size1, for the caps."""
        by_source: dict[str, list[Measure]] = {}
        for measure in dict.fromkeys(term.measure for side in self.sides for term in side):
            assert measure.selection is not None
            by_source.setdefault(sources[measure.selection.source].stage, []).append(measure)
        rows, *others = parts = [self._tallied(stage, measures) for stage, measures in by_source.items()]
        spans, sides = range(len(self.tests)), range(len(self.sides))
        names = [name(span, side) for span in spans for side in sides]
        if others:
            sums = {each: exp.Sum(this=col(each)) for each in names}
            rows = sql.select(sums, sql.union_all(parts), by=sql.cols(_KEYS))
        sizes = {f"size{n}": sql.greatest(*(exp.Abs(this=col(name(span, n))) for span in spans)) for n in sides}
        return sql.select(sql.cols([*_KEYS[1:], *names]) | sizes | {"label": sql.lit(0)}, rows)

    def _tallied(self, stage: str, measures: Sequence[Measure]) -> exp.Select:
        def tallied(term: Term, test: sql.Expr) -> sql.Expr:
            tally = term.measure.tally(sql.case((test.copy(), col(f"v{measures.index(term.measure)}"))))
            return sql.cast(tally, "double") * sql.lit(term.weight)

        zero = [sql.cast(sql.lit(0), "double")]
        tallies = {
            name(span, place): sql.total([tallied(term, test) for term in side if term.measure in measures] or zero)
            for span, test in enumerate(self.tests)
            for place, side in enumerate(self.sides)
        }
        return sql.select(tallies, self._events(stage, measures), by=sql.cols(_KEYS))

    def _events(self, stage: str, measures: Sequence[Measure]) -> exp.Query:
        selections = [each.selection for each in measures if each.selection]
        picks = {each: sql.all_of([counts_now(each), *meets(each.filter)]) for each in selections}
        time = col("event_time")
        columns = sql.cols(_KEYS, UNITS) | {"event_time": time, "elapsed": time - col("t", UNITS)}
        columns["within_week"] = self.wall.within_week(time)
        for place, (measure, selection) in enumerate(zip(measures, selections, strict=True)):
            value = col(measure.value) if measure.value else sql.lit(1)
            is_alone = len(picks) == 1 and not self.numbers_visits
            columns[f"v{place}"] = value if is_alone else sql.case((picks[selection].copy(), value))
        wanted = has_fate(Fate.USED) if self.numbers_visits else sql.any_of(list(picks.values()))
        units = sql.join(sql.table(UNITS), sql.same("unit", stage, UNITS))
        rows = sql.select(columns, stage, units, where=[wanted, *(each.copy() for each in self.eligible)])
        return _numbered(rows) if self.numbers_visits else rows


def _numbered(events: exp.Select) -> exp.Query:
    names, time = events.named_selects, col("event_time")
    silence = time - sql.over(exp.Lag(this=time.copy()), [col("unit")], [time.copy()])
    marked = sql.select(sql.cols(names) | {"returns": sql.flag(silence > VISIT_GAP)}, events)
    visit = sql.over(exp.Sum(this=col("returns")), [col("unit")], [time.copy()]) + 1
    return sql.select(sql.cols(names) | {"visit": visit}, marked)


def others_than(stage: str, measures: Sequence[Measure]) -> exp.Query:
    """A row if the source has any event that these do not count."""
    own = sql.any_of([sql.all_of(meets(each.selection.filter)) for each in measures if each.selection])
    return sql.select(sql.cols(["unit"]), stage, where=[has_fate(Fate.USED), sql.flag(own).eq(0)]).limit(1)


def moments(spans: Sequence[int], caps: Sequence[float], latest_entry: int) -> tuple[exp.Query, Variables]:
    """By phase and arm. All of a capped unit's spans shrink together, so that it keeps its own course."""
    sizes = [(col(f"size{side}"), cap) for side, cap in enumerate(caps)]
    factor = sql.least(sql.lit(1.0), *(sql.case((size > cap, sql.lit(cap) / size)) for size, cap in sizes))
    names = [name(span, side) for span in spans for side in range(len(caps))]
    columns = {"series": sql.lit(0), "cell": col(WHOLE.column)} | {each: col(each) * factor for each in names}
    has_any = sql.any_of([col(each).neq(0) for each in names])
    rows = sql.select(columns, SPANS, where=[col("t") <= latest_entry, has_any])
    active = [col(name(span, 0)).neq(0) for span in spans]
    counts = {f"active{place}": sql.count_if(test) for place, test in enumerate(active)}
    counts |= {"n": sql.count(), "throughout": sql.count_if(sql.all_of([each.copy() for each in active]))}
    variables = Variables(tuple(names))
    return sql.select(counts | variables.aggregates(), rows, by=sql.cols(["series", "cell"])), variables
