"""The time to a unit's first such event, or to the end of its window: the restricted mean.

A mean over only those who get there would rise when a treatment brings in slower people who otherwise never would.
"""

from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sequences, sql
from twyman.query.fates import Fate
from twyman.query.formula import MICROSECOND, Compiler, Family, Formula, Measure, Selection, Term
from twyman.query.kinds import total
from twyman.query.sequences import SEQUENCE
from twyman.query.sql import col
from twyman.query.units import UNITS
from twyman.spec.metrics import TimeTo
from twyman.spec.values import parse_duration


@dataclass(frozen=True)
class Waits:
    """An event as each unit's wait ends, with its length. The wait before the start spans the whole history."""

    reads: tuple[Selection]
    tick: int  # the unit of time

    def events(self, stage: str, history: range) -> exp.Query:
        [selection] = self.reads
        spans: dict[Fate, tuple[sql.Expr, int]] = {Fate.USED: (col("t"), selection.horizon)}
        if history:
            spans[Fate.HISTORY] = sql.lit(history.start), len(history)
        waiting: list[exp.Query] = []
        for fate, (start, length) in spans.items():
            opens = sql.cast(start, "bigint")
            span = {"fate": sql.narrowed(sql.lit(int(fate)), max(Fate)), "opens": opens, "closes": opens + length}
            waiting.append(sql.select(sql.cols(["unit"]) | span, UNITS))
        arrived = sql.subquery(sequences.first_times(stage, selection), "arrived")
        same = sql.all_of([sql.same(name, "q", "arrived") for name in SEQUENCE])
        waited = sql.cast(sql.coalesce(col("t0"), col("closes")) - col("opens"), "double") / sql.lit(float(self.tick))
        columns = {"event_time": sql.coalesce(col("t0"), col("closes") - 1), "waited": waited}
        return sql.select(sql.cols(SEQUENCE, "q") | columns, sql.union_all(waiting), sql.join(arrived, same, left=True))


def formula(metric: TimeTo, compiler: Compiler) -> Family:
    selection, tick = compiler.selection(metric), parse_duration(f"1 {metric.time_unit}") // MICROSECOND
    waits = compiler.derived(Waits((selection,), tick))
    meaning = (
        f"In {metric.time_unit} from first exposure. A unit that does not get there counts as "
        f"{selection.horizon / tick:,.6g}, the end of its window."
    )
    return Family(Formula((Term(Measure(waits, total.tally, "waited")),)), meaning)
