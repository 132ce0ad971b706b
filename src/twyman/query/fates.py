"""What became of a row. Every row gets one fate, so that the report can account for all of them."""

from collections.abc import Sequence
from enum import IntEnum

from sqlglot import exp

from twyman.query import sql

_NO_ID = ("", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "undefined", "\\n")
_LONGEST_NO_ID = 15  # with padding. Longer ids skip the test


class Fate(IntEnum):
    USED = 0
    HISTORY = 1  # before the start: it informs the adjustment only
    NO_ID = 2
    NO_TIME = 3
    NO_VARIANT = 4
    NO_CLUSTER = 5
    REPEATED = 6
    OTHER_EXPERIMENT = 7
    TOO_EARLY = 8
    TOO_LATE = 9
    UNMATCHED = 10
    BEFORE_EXPOSURE = 11
    FILTERED = 12
    EXCLUDED = 13
    WASHOUT = 14
    OFF_BLOCK = 15
    NO_EXPERIMENT = 16
    EVENT = 17  # in a log that holds events as well as exposures


# Why a row was left out.
REASONS = {
    Fate.NO_ID: "no id",
    Fate.NO_TIME: "no time",
    Fate.NO_VARIANT: "no variant",
    Fate.NO_CLUSTER: "no cluster",
    Fate.REPEATED: "a repeated event id",
    Fate.OTHER_EXPERIMENT: "another experiment",
    Fate.TOO_EARLY: "before the start",
    Fate.TOO_LATE: "after the cut-off",
    Fate.UNMATCHED: "not from an analysed unit",
    Fate.BEFORE_EXPOSURE: "before the unit's first exposure",
    Fate.FILTERED: "not picked by `where`",
    Fate.EXCLUDED: "in an excluded time range",
    Fate.WASHOUT: "in a washout",
    Fate.OFF_BLOCK: "not its block's variant",
    Fate.NO_EXPERIMENT: "no experiment",
    Fate.EVENT: "an event, not an exposure",
}


def lacks_id(value: sql.Expr, *, integer: bool = False) -> sql.Expr:
    """Exports spell a missing id in many ways, and each would otherwise become one giant unit."""
    if integer:
        return sql.is_null(value)
    is_long = exp.Length(this=value.copy()) > _LONGEST_NO_ID
    return sql.case((is_long, exp.false()), otherwise=sql.among(sql.folded(sql.coalesce(value, "")), _NO_ID))


def is_blank(text: sql.Expr) -> sql.Expr:
    return sql.folded(sql.coalesce(text, "")).eq("")


def fate_of(*tests: tuple[sql.Expr, Fate], otherwise: Fate = Fate.USED) -> sql.Expr:
    """The fate of the first test that holds."""
    return sql.narrowed(sql.case(*((test, int(fate)) for test, fate in tests), otherwise=int(otherwise)), max(Fate))


def excluded(time: sql.Expr, gaps: Sequence[tuple[int, int]]) -> list[tuple[sql.Expr, Fate]]:
    """Tests for `fate_of`. Each gap runs from its start to just before its end."""
    return [(sql.all_of([time >= start, time < end]), Fate.EXCLUDED) for start, end in gaps]


def has_fate(*fates: Fate) -> sql.Expr:
    if fates == (Fate.USED, Fate.HISTORY):
        return sql.col("fate") <= int(Fate.HISTORY)  # the commonest test, in the form that engines run fastest
    return sql.any_of([sql.col("fate").eq(int(fate)) for fate in fates])
