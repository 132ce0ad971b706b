"""Stages the units, and counts them in every way that the checks of the split need."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twyman.analysis import grids
from twyman.analysis.cohort import slices
from twyman.checks.census import Census, Entries
from twyman.checks.roster import ClusterCensus, Roster
from twyman.engines import Engine
from twyman.engines.base import Columns
from twyman.query import clusters, units
from twyman.query.units import FIRSTS, LAST, SEVERAL, UNITS, UNKNOWN, WHOLE, Enrolment
from twyman.stats.moments import Array, divide

_MOST_UNLISTED = 1000  # that are looked at: one is enough to block


@dataclass(frozen=True)
class Enrolled:
    enrolment: Enrolment
    census: Census
    early: int  # units that were exposed before the start too


def stage_units(
    engine: Engine, enrolment: Enrolment, weights: Sequence[Sequence[float]], start: int, *, has_looks: bool = False
) -> Enrolled:
    """From the stage `seen` to the stages `firsts` and `units`."""
    engine.stage(FIRSTS, units.firsts(enrolment))
    found = engine.fetch(units.strays(enrolment))
    several, unknown = (int(found["n"][found["arm"] == code].sum()) for code in (SEVERAL, UNKNOWN))
    names = engine.fetch(units.unknown_variants(enrolment))["variant"].tolist() if unknown else []
    enrolment = replace(enrolment, has_switchers=has_looks and several > 0 and not enrolment.clustered)
    engine.stage(UNITS, units.units(enrolment))
    uncounted = Census(
        arms=enrolment.arms,
        weights=np.array(weights, dtype=float),
        entrants=np.zeros(0),
        several=several,
        unknown=unknown,
        unknown_names=tuple(names),
        noun="cluster" if enrolment.clustered else "unit",
        segments=tuple(filter(None, slices(enrolment))),
    )
    is_kept = found["arm"] >= 0
    if enrolment.clustered:
        exposed, movers, crossers = (int(found[name][is_kept].sum()) for name in ("exposed", *units.MOVES))
        uncounted = ClusterCensus(**vars(uncounted), exposed=exposed, movers=movers, crossers=crossers)
    return Enrolled(enrolment, count(engine, enrolment, uncounted, start), int(found["early"][is_kept].sum()))


def count(engine: Engine, enrolment: Enrolment, census: Census, start: int) -> Census:
    """The census of the stage `units` as it is now."""
    found = engine.fetch(units.entrants(enrolment, start))
    shape = enrolment.phases, len(enrolment.arms)
    place = np.unravel_index(found["cell"].astype(int), shape)
    entrants = np.zeros((int(found["entry_day"].max(initial=0)) + 1, *shape))
    entrants[found["entry_day"].astype(int), *place] = found["n"]
    if isinstance(census, ClusterCensus):
        by_unit = engine.fetch(units.by_cell(replace(enrolment, clustered=False), WHOLE.column))
        census = replace(census, members=grids.scatter(by_unit, "n", (1, shape[0] * shape[1])).reshape(shape))
    return replace(
        census,
        entrants=entrants,
        by_segment=_by_segment(engine, enrolment, "") if census.segments else None,
        by_last_segment=_by_segment(engine, enrolment, LAST) if enrolment.last_cells else None,
        entries=_entries(found, place, entrants.sum(0)) if enrolment.is_dated else None,
    )


def held_to(engine: Engine, census: Census, assigned: Mapping[str, str]) -> Census:
    """Compared with a design's list of clusters, whose numbers are then the planned split. `firsts` must exist."""
    if not (assigned and isinstance(census, ClusterCensus)):
        return census
    found = engine.fetch(clusters.arms(len(assigned) + _MOST_UNLISTED))
    seen = dict(zip(found["cluster"].tolist(), found["arm"].tolist(), strict=True))
    pairs = {name: (assigned[name], census.arms[arm]) for name, arm in seen.items() if name in assigned and arm >= 0}
    roster = Roster(
        listed=len(assigned),
        misplaced={name: pair for name, pair in pairs.items() if pair[0] != pair[1]},
        unlisted=[name for name in seen if name not in assigned],
        absent=[name for name in assigned if name not in seen],
    )
    counts = Counter(assigned.values())
    weights = np.tile([float(counts[arm]) for arm in census.arms], (len(census.weights), 1))
    return replace(census, roster=roster, weights=weights, plan_hint="the design's lists")


def _by_segment(engine: Engine, enrolment: Enrolment, prefix: str) -> Array:
    parts = []
    for layout in enrolment.layouts:
        found = engine.fetch(units.by_cell(enrolment, (prefix if layout.dimensions else "") + layout.column))
        counts = grids.scatter(found, "n", (1, grids.cell_count(layout, enrolment)))
        parts.append(grids.add_up(counts, layout, enrolment))
    by_slice: Array = np.concatenate(parts, axis=3)
    return by_slice[0, :, :, 1:]


def _entries(found: Columns, place: tuple[Array, ...], counts: Array) -> Entries:
    def gathered(column: str, combine: np.ufunc, initial: float) -> Array:
        values = np.full(counts.shape, initial)
        combine.at(values, place, found[column])
        return values

    mean, square = (divide(gathered(column, np.add, 0.0), counts) for column in ("total", "squares"))
    ends = gathered("first_day", np.fmin, np.nan), gathered("last_day", np.fmax, np.nan)
    return Entries(*ends, mean, np.maximum(square - mean**2, 0))
