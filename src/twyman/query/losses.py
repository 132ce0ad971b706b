"""Each unit's lost events: from gaps in its sequence numbers, or from its client's own reports."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from twyman.query import sql
from twyman.query.fates import Fate, has_fate
from twyman.query.sql import col

_WHOLE_NUMBER = "^ *[0-9]{1,15}([.]0*)? *$"


def number(column: str, *, is_text: bool) -> sql.Expr:
    """A sequence number, or NULL for a cell that holds anything else."""
    value = sql.cast(col(column), "double")
    return sql.case((exp.RegexpLike(this=col(column), expression=sql.lit(_WHOLE_NUMBER)), value)) if is_text else value


def numbered_kinds(stage: str, sequence: sql.Expr, codes: Sequence[str]) -> exp.Query:
    """The combinations of codes among the events that have a number. 0 stands for none of the listed values."""
    kinds = {name: sql.coalesce(col(name), 0) for name in codes}
    return sql.select({"n": sql.count()}, stage, where=[has_fate(Fate.USED), sql.not_null(sequence)], by=kinds)


def gaps(stage: str, sequence: sql.Expr, stream: str | None, breaks: Iterable[int]) -> exp.Query:
    """Each unit's missing numbers as `m0`, out of `m1`. Nothing is missing across one of the `breaks` in time.

    Only numbers between two that arrived are counted. The ends always arrived, and would flatter short streams.
    """
    part = sql.total([sql.lit(0), *(sql.flag(col("event_time") >= each) for each in breaks)])
    keys = sql.cols(["unit"]) | {"part": sql.cast(part, "int")} | ({"stream": col(stream)} if stream else {})
    columns = keys | sql.cols(["event_time"]) | {"seq": sequence}
    events = sql.select({}, stage, where=[has_fate(Fate.USED), sql.not_null(sequence.copy())], by=columns)

    def in_order(function: sql.Expr) -> sql.Expr:
        return sql.over(function, list(map(col, keys)), [col("event_time"), col("seq")])

    highest = in_order(exp.Max(this=col("seq")))
    before = {"start": "UNBOUNDED", "start_side": "PRECEDING", "end": sql.lit(1), "end_side": "PRECEDING"}
    highest.set("spec", exp.WindowSpec(kind="ROWS", **before))
    neighbours = {"previous": in_order(exp.Lag(this=col("seq"))), "following": in_order(exp.Lead(this=col("seq")))}
    steps = sql.select(sql.cols([*keys, "seq"]) | neighbours | {"highest": highest}, events)

    # A step back is a restart or a late copy. After a late copy, the count goes on from its highest,
    # which is therefore never counted as lost, nor as arrived.
    seq, rises = col("seq"), col("seq") > col("previous")
    skipped = sql.case((sql.all_of([rises, seq.neq(col("highest") + 1)]), seq - col("previous") - 1), otherwise=0)
    tallies = {
        "skipped": exp.Sum(this=skipped),
        "between": sql.count_if(sql.all_of([rises.copy(), col("following") > seq, seq.neq(col("highest"))])),
        "n": sql.count(),
        "numbers": sql.count_distinct(seq),
        "width": exp.Max(this=seq.copy()) - exp.Min(this=seq.copy()) + 1,
    }
    streams = sql.select({f"{name}_": each for name, each in tallies.items()}, steps, by=sql.cols(keys))

    # Where no number repeats, the events' order does not matter, and clocks that disagree cannot pass for loss.
    absent = col("width_") - col("numbers_")
    is_one_run = sql.all_of([col("n_").eq(col("numbers_")), absent <= col("skipped_")])
    lost = sql.case((is_one_run, absent), otherwise=col("skipped_"))
    arrived = sql.case((is_one_run.copy(), sql.greatest(col("n_") - 2, sql.lit(0))), otherwise=col("between_"))
    sums = {"m0": exp.Sum(this=lost), "m1": exp.Sum(this=lost + arrived)}
    return sql.select(sums, streams, by=sql.cols(["unit"]))


def dropped(reports: exp.Query, stages: Iterable[str]) -> exp.Query:
    """Each unit's reported drops as `m0`, out of `m1`, which adds those that arrived. `reports` has unit and amount."""
    zero, one = (sql.cast(sql.lit(each), "double") for each in (0, 1))
    parts = [sql.select({"unit": col("unit"), "m0": col("amount"), "m1": col("amount")}, reports)]
    for stage in stages:
        arrived = {"unit": col("unit"), "m0": zero.copy(), "m1": one.copy()}
        parts.append(sql.select(arrived, stage, where=[has_fate(Fate.USED)]))
    return side_by_side(parts)


def side_by_side(parts: Sequence[exp.Query]) -> exp.Query:
    sums = {name: sql.coalesce(exp.Sum(this=col(name)), 0) for name in ("m0", "m1")}
    return sql.select(sums, sql.union_all(parts), by=sql.cols(["unit"]))


def of_units(rows: exp.Query, directory: str, tests: Sequence[sql.Expr]) -> exp.Query:
    """Of rows with id (as text), event_time and amount, those from a unit's first exposure on, with that unit."""
    units = sql.join(sql.table(directory, "known"), col("id", "q").eq(sql.cast(col("id", "known"), "text")))
    exposed = col("event_time") >= col("t", "known")
    return sql.select(sql.cols(["unit", "amount"]), rows, units, where=[exposed, *tests])
