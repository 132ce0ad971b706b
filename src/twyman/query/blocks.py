"""A switchback's logs, read so that the unit is an id within one block of time, and the cluster is the block."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import dates, sql
from twyman.query.dates import Span
from twyman.query.fates import Fate, has_fate, lacks_id
from twyman.query.formula import MICROSECOND
from twyman.query.relation import As, Column, Field, Relation
from twyman.query.sql import col
from twyman.query.units import SEEN, UNITS, Enrolment
from twyman.spec.designs.groups import Switchback

_TIMES = ("t", "event_time")


def _into(design: Switchback, time: sql.Expr) -> sql.Expr:
    """How far into its block a time is."""
    return exp.Paren(this=(time - design.offset // MICROSECOND) % (design.block // MICROSECOND))


def number(design: Switchback, time: sql.Expr) -> sql.Expr:
    """`switchbacks.block_of`, in the engine."""
    whole = time - design.offset // MICROSECOND - _into(design, time)
    return sql.cast(whole / (design.block // MICROSECOND), "bigint")


def washed_out(design: Switchback | None, time: sql.Expr) -> list[tuple[sql.Expr, Fate]]:
    """Tests for `fate_of`."""
    return [(_into(design, time) < design.washout // MICROSECOND, Fate.WASHOUT)] if design and design.washout else []


def _within(block: sql.Expr, name: sql.Expr) -> sql.Expr:
    before = exp.DPipe(this=sql.coalesce(sql.cast(block, "text"), ""), expression=sql.lit(":"))
    return exp.DPipe(this=before, expression=name)


def own_id(unit: sql.Expr) -> sql.Expr:
    """A unit's id as the logs spell it."""
    return exp.Substring(this=unit, start=exp.StrPosition(this=unit.copy(), substr=sql.lit(":")) + 1)


def market() -> sql.Expr:
    """A unit's value of `by`."""
    return own_id(col("cluster"))


@dataclass(frozen=True)
class InBlocks:
    """A relation whose ids, when read with a time, name their block too. So events meet only that block's exposures."""

    log: Relation
    design: Switchback

    @property
    def label(self) -> str:
        return self.log.label

    @property
    def columns(self) -> Sequence[Column]:
        return self.log.columns

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        return self._named(self.log.read(fields), fields)

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        return self._named(dates.near(self.log, fields, span, time), fields)

    def tally(self, fields: Mapping[str, Field], cutoff: int) -> Counter[str] | None:
        return dates.tally(self.log, fields, cutoff)

    def _named(self, rows: exp.Query, fields: Mapping[str, Field]) -> exp.Query:
        time = next((name for name in _TIMES if name in fields), None)
        if time is None or "id" not in fields:
            return rows
        assert fields["id"].reading is As.TEXT
        unit = sql.case((lacks_id(col("id")), exp.Null()), otherwise=_within(number(self.design, col(time)), col("id")))
        return sql.select(sql.cols(fields) | {"id": unit}, sql.subquery(rows, "log"))


def seen(rows: exp.Query, design: Switchback) -> exp.Query:
    """The stage `seen` by block, where the `cluster` of these rows is the value of `by`.

    A block's variant is that of most of its exposures. Otherwise one device with a wrong clock would void it.
    """
    kept, block = sql.cols(rows.named_selects), number(design, col("t"))
    place = col("cluster") if design.by else sql.lit("")
    washout = ((sql.all_of([has_fate(Fate.USED), test]), int(fate)) for test, fate in washed_out(design, col("t")))
    own = {"fate": sql.case(*washout, otherwise=col("fate")), "cluster": _within(block, place)}
    placed = sql.select(kept | own, rows)

    kept, variant = sql.cols(placed.named_selects), sql.folded(col("variant"))
    votes = sql.over(sql.count_if(has_fate(Fate.USED)), [col("cluster"), variant])
    usual = sql.over(exp.FirstValue(this=variant.copy()), [col("cluster")], [-col("votes"), variant.copy()])
    voted = sql.select(sql.cols(kept) | {"usual": usual}, sql.select(kept | {"votes": votes}, placed))
    is_stray = sql.all_of([has_fate(Fate.USED), variant.copy().neq(col("usual"))])
    fate = sql.narrowed(sql.case((is_stray, int(Fate.OFF_BLOCK)), otherwise=col("fate")), max(Fate))
    return sql.select(sql.cols(kept) | {"fate": fate}, voted)


def served() -> exp.Query:
    """Each cluster of `seen`, which is `BLOCK:GROUP`, with its variant."""
    return sql.select(
        {"variant": exp.Min(this=col("variant"))}, SEEN, where=[has_fate(Fate.USED)], by=sql.cols(["cluster"])
    )


def last_entered(design: Switchback) -> exp.Query:
    """The last block that has a unit, in no row if there is none."""
    found = sql.select({"block": number(design, exp.Max(this=col("t")))}, UNITS)
    return sql.select(sql.cols(["block"]), found, where=[sql.not_null(col("block"))])


@dataclass(frozen=True, kw_only=True)
class BlockEnrolment(Enrolment):
    design: Switchback

    def eligible(self, cutoff: int | sql.Expr | None, horizon: int) -> list[sql.Expr]:
        """The end of a block closes every window in it."""
        assert cutoff is not None
        finished = sql.lit(cutoff) - _into(self.design, sql.lit(cutoff))
        return [*super().eligible(cutoff, 0), col("t", UNITS) < finished]
