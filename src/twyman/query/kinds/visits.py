"""How many visits a unit makes. A longer silence than the gap ends one."""

from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sequences, sql
from twyman.query.formula import MICROSECOND, Compiler, Formula, Measure, Selection, Term
from twyman.query.kinds import count
from twyman.query.sequences import SEQUENCE
from twyman.query.sql import col
from twyman.spec.metrics import Visits


@dataclass(frozen=True)
class Arrivals:
    """The first event of each visit."""

    reads: tuple[Selection]
    gap: int

    def events(self, stage: str, history: range) -> exp.Query:
        kept = [*SEQUENCE, "event_time"]
        previous = sql.over(exp.Lag(this=col("event_time")), list(map(col, SEQUENCE)), [col("event_time")])
        silences = {"silence": col("event_time") - previous}
        spaced = sql.select(sql.cols(kept) | silences, stage, where=sequences.picked(self.reads[0]))
        is_first = sql.any_of([sql.is_null(col("silence")), col("silence") > self.gap])
        return sql.select(sql.cols(kept), spaced, where=[is_first])


def formula(metric: Visits, compiler: Compiler) -> Formula:
    arrivals = compiler.derived(Arrivals((compiler.selection(metric),), metric.gap // MICROSECOND))
    return Formula((Term(Measure(arrivals, count.tally), cap=metric.cap),))
