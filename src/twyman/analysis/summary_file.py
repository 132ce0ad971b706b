"""Summary statistics from a file or a frame: a row for each metric and variant, and perhaps each day."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from twyman.engines.base import Columns, Engine
from twyman.engines.cells.times import SPREADSHEET_DAYS
from twyman.errors import InputError
from twyman.query.relation import As, Field, Holds, Relation, lookup, plain_name
from twyman.query.units import DAY
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.location import Location
from twyman.spec.values import fold
from twyman.stats.moments import Array
from twyman.wording import counted, listed

COLUMNS = ("metric", "variant", "units", "mean", "variance")
LAST_DAY = 3660
MOST_CELLS = 20_000_000  # days x metrics x variants of one experiment

_NAMES = ("experiment", "metric", "variant")
_MOST_UNITS = 1e15
_LARGEST = 1e100  # squares of anything smaller still fit a double


@dataclass(frozen=True)
class Summary:
    """One experiment. Arrays run over [day, metric, variant], with NaN where there is no figure."""

    name: str
    label: str  # what messages call it
    days: tuple[float, ...]  # since the start; empty for one look, which still has one place on the axis
    metrics: tuple[str, ...]
    variants: tuple[str, ...]
    units: Array
    mean: Array
    variance: Array
    is_dated: bool = False  # the days were given as dates

    @property
    def usable(self) -> Array:
        usable: Array = np.isfinite(self.mean + self.variance) & (self.units > 0)
        return usable

    def place(self, day: int, metric: int, variant: int) -> str:
        when = f", day {self.days[day]:g}" if self.days else ""
        return f"{self.label}, metric '{self.metrics[metric]}', variant '{self.variants[variant]}'{when}"


def read(engine: Engine, location: Location) -> list[Summary]:
    """A summary for each value of the column `experiment`, or one without it."""
    relation = engine.attach(location)
    fields = _fields(relation)
    rows = engine.fetch(relation.read(fields))
    if not len(rows["metric"]):
        raise InputError(f"{relation.label} has column names but no rows. Check the export.")
    _require_keys(relation.label, rows)
    is_dated = "day" in fields and fields["day"].reading is As.INSTANT
    if "day" in rows and SPREADSHEET_DAYS.start <= rows["day"].min() <= rows["day"].max() < SPREADSHEET_DAYS.stop:
        rows, is_dated = {**rows, "day": rows["day"] * DAY}, True
    if "experiment" not in rows:
        return [_summary(relation.label, relation.label, rows, is_dated)]
    members = defaultdict(list)
    for row, name in enumerate(rows["experiment"]):
        members[name].append(row)
    return [
        _summary(name, f"{relation.label}, experiment '{name}'", {key: rows[key][own] for key in rows}, is_dated)
        for name, own in members.items()
    ]


def _fields(relation: Relation) -> dict[str, Field]:
    found = {name: column for name in (*COLUMNS, "day", "experiment") if (column := lookup(relation, name))}
    if missing := [f"'{name}'" for name in COLUMNS if name not in found]:
        raise InputError(
            f"{relation.label} is not a summary: it lacks {listed(missing)}. A summary has the columns "
            f"{listed(COLUMNS)}, and `day` for cumulative looks. This has "
            f"{listed(column.name for column in relation.columns)}."
        )
    fields = {name: Field(column.name, As.TEXT if name in _NAMES else As.NUMBER) for name, column in found.items()}
    if "day" in found and found["day"].holds is Holds.TIME:
        fields["day"] = Field(found["day"].name, As.INSTANT)
    return fields


def _require_keys(label: str, rows: Columns) -> None:
    keys = [key for key in (*_NAMES, "day") if key in rows]
    for key in keys:
        blank = np.isnan(rows[key]) if key == "day" else np.array([not (name or "").strip() for name in rows[key]])
        if blank.any():
            others = [f"{other} '{name}'" for other in _NAMES if other in rows and (name := rows[other][blank][0])]
            example = f", such as one with {listed(others)}" if others else ""
            raise InputError(
                f"{label}: '{key}' is empty in {counted(int(blank.sum()), 'row')}{example}. "
                "Fill it in on every row, and remove any row of totals."
            )


def _summary(name: str, label: str, rows: Columns, is_dated: bool) -> Summary:
    days, day = _days(label, rows["day"], is_dated) if "day" in rows else ((), np.zeros(len(rows["metric"]), int))
    metrics, metric = _coded(rows["metric"], plain_name)
    variants, variant = _coded(rows["variant"], fold)
    shape = len(days) or 1, len(metrics), len(variants)
    if not 2 <= len(variants) <= MAX_VARIANTS:
        raise InputError(
            f"An experiment needs 2 to {MAX_VARIANTS} variants, and {label} has {len(variants)}: {listed(variants)}. "
            "Give each variant its own rows, the control too."
        )
    if np.prod(shape) > MOST_CELLS:
        raise InputError(f"{label} has {len(days):,} days of {len(metrics):,} metrics, which is too many. Keep fewer.")
    repeats, figures = np.zeros(shape, int), np.full((3, *shape), np.nan)
    np.add.at(repeats, (day, metric, variant), 1)
    figures[:, day, metric, variant] = rows["units"], rows["mean"], rows["variance"]
    summary = Summary(name, label, days, metrics, variants, figures[0], figures[1], figures[2], is_dated)
    _validate(summary, repeats)
    return summary


def _days(label: str, given: Array, is_dated: bool) -> tuple[tuple[float, ...], Array]:
    elapsed = (given - given.min()) / DAY + 1 if is_dated else given
    days, places = np.unique(elapsed.round(6), return_inverse=True)  # exports turn 91 into 91.00000000000001
    for day in days[(days <= 0) | (days > LAST_DAY)]:
        raise InputError(
            f"{label}: day {day:.10g} is outside the experiment. `day` is the days since the start, so the first whole "
            f"day is 1, and the limit is {LAST_DAY}. Dates such as 2026-03-02 are read too."
        )
    return tuple(days.tolist()), places


def _coded(names: Iterable[str], same: Callable[[str], str]) -> tuple[tuple[str, ...], Array]:
    """The distinct names as first spelt, and each row's place among them."""
    found: dict[str, tuple[int, str]] = {}
    places = [found.setdefault(same(name), (len(found), name.strip()))[0] for name in names]
    return tuple(name for _, name in found.values()), np.array(places)


def _validate(summary: Summary, repeats: Array) -> None:
    units, present = summary.units, repeats > 0
    is_count = (units >= 1) & (units < _MOST_UNITS) & (units == units.round())
    is_count |= (units == 0).all(2, keepdims=True)  # a metric that has no units yet, as while its window is open
    most_so_far = np.fmax.accumulate(units)
    twice = "Keep one. Several looks need a `day` column, and several experiments an `experiment` column."
    rules = [
        (repeats > 1, repeats, "there are {} rows. " + twice),
        (~present & present.any(2, keepdims=True), units, "there is no row, though other variants have one. Add it."),
        (present & np.isnan(units), units, "`units` is empty. Give the number of units behind the mean."),
        (present & ~is_count, units, "`units` is {}. Give a whole number above zero, or leave the metric's rows out."),
        (np.abs(summary.mean) > _LARGEST, summary.mean, "the mean is {}. Give a finite number of an ordinary size."),
        (summary.variance < 0, summary.variance, "the variance is negative ({}). Compute it about the mean."),
        (
            summary.variance > _LARGEST,
            summary.variance,
            "the variance is {}. Give a finite number of an ordinary size.",
        ),
        (units < most_so_far, most_so_far, "the units fall, from {} on an earlier day. Give cumulative figures."),
    ]
    for broken, figures, message in rules:
        for cell in np.argwhere(broken):
            more = f" The same goes for {counted(int(broken.sum()) - 1, 'more row')}." if broken.sum() > 1 else ""
            raise InputError(f"{summary.place(*cell)}: {message.format(f'{figures[*cell]:,.12g}')}{more}")
