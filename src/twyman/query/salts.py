"""Units split by many salts with the SDKs' own hash. The stage `pool` has a row a unit: `id`, and v0, v1, ..."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sql
from twyman.query.series import Series
from twyman.query.sql import col
from twyman_sdk.hashing import BUCKETS

POOL = "pool"


@dataclass(frozen=True)
class Sieve:
    """It passes the units whose bucket under this salt lies in one of the ranges."""

    salt: str
    ranges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Split:
    """How a salt deals units out."""

    ends: dict[str, int]  # each variant's first bucket past its range, in the order of the ranges
    control: str
    traffic: Sieve | None = None  # its salt is what follows the run's
    layer: Sieve | None = None
    held_out: tuple[tuple[Sieve, ...], ...] = ()  # a unit that passes all the sieves of one entry is not enrolled

    @property
    def shares(self) -> dict[str, float]:
        firsts = [0, *self.ends.values()]
        return {name: (end - first) / BUCKETS for (name, end), first in zip(self.ends.items(), firsts, strict=False)}


def bucket(prefix: sql.Expr, unit: sql.Expr) -> sql.Expr:
    """`twyman_sdk.hashing.bucket`, where `prefix` is the salt and a colon. Each engine reads `0x...` its own way."""
    digest = exp.SHA2(this=exp.DPipe(this=prefix, expression=unit), length=sql.lit(256))
    word = exp.Substring(this=digest, start=sql.lit(1), length=sql.lit(8))
    return sql.cast(exp.DPipe(this=sql.lit("0x"), expression=word), "bigint") % BUCKETS


def _within(value: sql.Expr, ranges: Sequence[tuple[int, int]]) -> sql.Expr:
    if len(ranges) == 1 and not ranges[0][0]:
        return value < ranges[0][1]
    return sql.any_of([value.copy().between(first, end - 1) for first, end in ranges])


def eligible(units: exp.Query, split: Split) -> exp.Query:
    """The rows, with `id` as text, of the units that no choice of salt keeps out."""

    def passes(sieve: Sieve) -> sql.Expr:
        return _within(bucket(sql.lit(f"{sieve.salt}:"), col("id")), sieve.ranges)

    tests = [passes(split.layer)] if split.layer else []
    tests += [exp.Not(this=sql.all_of([*map(passes, sieves)])) for sieves in split.held_out]
    return sql.select(sql.cols(["id", "unit"]), units, where=tests)


def outcomes(rows: str, series: Series, period: str, caps: Sequence[float]) -> exp.Query:
    """A metric as the sum of `top` over that of `bottom`, capped, for the units that have a value."""
    top, *bottom = series.shape.capped(period, [sql.cast(sql.lit(each), "double") for each in caps])
    columns = {"unit": col("unit"), "top": top, "bottom": bottom[0] if bottom else sql.lit(1.0)}
    own = sql.select(columns, rows, where=[col("label").eq(series.label)])
    return sql.select(sql.cols(columns), own, where=[sql.not_null(col("top")), sql.not_null(col("bottom"))])


def side_by_side(units: str, stages: Sequence[str], absent: Sequence[float]) -> exp.Query:
    """Each unit's `top` and `bottom` from these stages. `absent` is the `bottom` of a unit that a stage lacks."""
    columns = sql.cols(["id"], units)
    for n, (stage, bottom) in enumerate(zip(stages, absent, strict=True)):
        columns[f"top{n}"] = sql.coalesce(col("top", stage), 0.0)
        columns[f"bottom{n}"] = sql.coalesce(col("bottom", stage), bottom)
    joins = [sql.join(sql.table(stage), sql.same("unit", units, stage), left=True) for stage in stages]
    return sql.select(columns, units, *joins)


def totals(rows: str, metrics: int) -> exp.Query:
    columns = {"n": sql.count()}
    for n in range(metrics):
        columns |= {name: exp.Sum(this=col(name)) for name in (f"top{n}", f"bottom{n}")}
        columns[f"active{n}"] = sql.count_if(col(f"top{n}").neq(0))
    return sql.select(columns, rows)


def residuals(rows: str, ratios: Mapping[int, float]) -> exp.Query:
    """What each unit adds to each metric's error. For a plain mean, its value less that mean."""
    values = {f"v{n}": col(f"top{n}") - col(f"bottom{n}") * sql.lit(ratio) for n, ratio in ratios.items()}
    return sql.select(sql.cols(["id"]) | values, rows)


def spreads(values: Sequence[str]) -> exp.Query:
    return sql.select({name: exp.VariancePop(this=col(name)) for name in values}, POOL)


def by_arm(salts: Sequence[str], split: Split, values: Sequence[str]) -> exp.Query:
    """The number of enrolled units and the sums of their values, by `salt` (its place) and `arm`."""
    suffix = split.traffic.salt if split.traffic else ""
    tried = sql.values(
        "tried", ["salt", "dealing", "enrolling"], [(n, f"{each}:", f"{each}{suffix}:") for n, each in enumerate(salts)]
    )
    enrolled = [_within(bucket(col("enrolling"), col("id")), split.traffic.ranges)] if split.traffic else []
    # The hash has a step of its own, or it would be computed again for each boundary.
    columns = sql.cols(["salt", *values]) | {"bucket": bucket(col("dealing"), col("id"))}
    dealt = sql.select(columns, POOL, exp.Join(this=tried, kind="CROSS"), where=enrolled)
    arm = _arm(list(split.ends.values()), 0, len(split.ends))
    sums = {name: exp.Sum(this=col(name)) for name in values}
    return sql.select({"n": sql.count(), **sums}, dealt, by={"salt": col("salt"), "arm": arm})


def _arm(ends: Sequence[int], low: int, high: int) -> sql.Expr:
    middle = (low + high) // 2
    if middle == low:
        return sql.lit(low)
    return sql.case((col("bucket") < ends[middle - 1], _arm(ends, low, middle)), otherwise=_arm(ends, middle, high))
