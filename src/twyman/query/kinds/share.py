"""A rate over another key than the unit, such as queries. It is a ratio of the units' sums, so its error is theirs."""

from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sequences, sql
from twyman.query.formula import Companion, Compiler, Family, Formula, Measure, Selection, Term
from twyman.query.kinds import total
from twyman.query.sql import col
from twyman.spec.metrics import KeyShare


@dataclass(frozen=True)
class Keys:
    """An event as each key opens, and another when it is first followed, with what they add to the two counts."""

    reads: tuple[Selection, Selection]
    key: str
    wants_follower: bool

    def events(self, stage: str, history: range) -> exp.Query:
        (opening, following), keys = self.reads, {"per": self.key}
        times = sequences.followed(sequences.first_times(stage, opening, keys), 1, stage, following, keys)
        opens = col("step").eq(1)
        on_opening, on_following = (0, 1) if self.wants_follower else (1, -1)
        counts = {"opened": sql.flag(opens), "matched": sql.case((opens.copy(), on_opening), otherwise=on_following)}
        return sql.select(sql.cols([*sequences.SEQUENCE, "event_time"]) | counts, sequences.as_steps(times, 2))


def formula(metric: KeyShare, compiler: Compiler) -> Family:
    name, wants_follower = compiler.name(metric), metric.followed_by is not None
    key = "followed_by" if wants_follower else "not_followed_by"
    reads = compiler.selection(metric), compiler.alongside(metric, key)
    keys = compiler.derived(Keys(reads, compiler.anything(metric, metric.per, "per"), wants_follower))
    matched, opened = ((Term(Measure(keys, total.tally, each), cap=metric.cap),) for each in ("matched", "opened"))
    which = f"{key.replace('_', ' ')} {getattr(metric, key)}"
    parts = (
        Companion(f"{name}: matching", "count", Formula(matched), f"A unit's values of {metric.per} {which}."),
        Companion(f"{name}: all", "count", Formula(opened), f"All of a unit's values of {metric.per}."),
    )
    rate = Formula(matched, opened, cap=metric.cap)
    meaning = f"The share of the values of {metric.per} {which}."
    return Family(rate, meaning, parts, parts=tuple(each.name for each in parts))
