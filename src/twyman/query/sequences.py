"""Step 2a, for metrics over sequences: events that are derived from the order of a source's labelled events.

A derived event depends only on what came before it, so an earlier look sees what an analysis on that day saw.
A unit's history and its time in the experiment are separate sequences, told apart by their fate.
"""

from collections.abc import Mapping

from sqlglot import exp

from twyman.query import sql
from twyman.query.events import counts_now, meets
from twyman.query.fates import Fate, has_fate
from twyman.query.formula import Selection
from twyman.query.sql import col
from twyman.query.units import UNITS

SEQUENCE = ("unit", "fate")  # the columns that tell one sequence from another


def picked(selection: Selection) -> list[sql.Expr]:
    """Tests on labelled events: it meets the filter, in its unit's window or history."""
    return [sql.any_of([counts_now(selection), has_fate(Fate.HISTORY)]), *meets(selection.filter)]


def first_times(stage: str, selection: Selection, keys: Mapping[str, str] | None = None) -> exp.Query:
    """The time of each sequence's first such event, as `t0`. `keys` names further columns to split sequences by."""
    further = {name: col(column) for name, column in (keys or {}).items()}
    known = [sql.not_null(each.copy()) for each in further.values()]
    times = {"t0": exp.Min(this=col("event_time"))}
    return sql.select(times, stage, where=[*picked(selection), *known], by=sql.cols(SEQUENCE) | further)


def followed(
    earlier: exp.Query, place: int, stage: str, selection: Selection, keys: Mapping[str, str] | None = None
) -> exp.Query:
    """`earlier` with one more time, `t<place>`: that of the first such event at or after the time before it."""
    shared = sql.cols(SEQUENCE) | {name: col(column) for name, column in (keys or {}).items()}
    later = sql.select(shared | sql.cols(["event_time"]), stage, where=picked(selection))
    in_order = col("event_time", "later") >= col(f"t{place - 1}", "q")
    times = {f"t{n}": exp.Min(this=col(f"t{n}", "q")) for n in range(place)}
    times[f"t{place}"] = exp.Min(this=sql.case((in_order, col("event_time", "later"))))
    same = sql.all_of([sql.same(name, "q", "later") for name in shared])
    return sql.select(times, earlier, sql.join(sql.subquery(later, "later"), same, left=True), by=sql.cols(shared, "q"))


def as_steps(times: exp.Query, count: int) -> exp.Query:
    """An event for each of the times `t0`, `t1`, ..., with its `step` from 1."""
    time = sql.case(*((col("step").eq(n + 1), col(f"t{n}")) for n in range(count)))
    steps = sql.join(sql.values("steps", ["step"], [(n + 1,) for n in range(count)]), exp.true())
    return sql.select(sql.cols([*SEQUENCE, "step"]) | {"event_time": time}, times, steps)


def labelled(derived: exp.Query, cutoff: int) -> exp.Query:
    """Those that have happened by the cut-off, each with its age."""
    columns = sql.cols(derived.named_selects, "q") | {"age": col("event_time") - col("t", UNITS)}
    units = sql.join(sql.table(UNITS), sql.same("unit", "q", UNITS))
    return sql.select(columns, derived, units, where=[col("event_time") < cutoff])
