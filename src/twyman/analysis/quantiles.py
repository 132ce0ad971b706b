"""Quantile metrics: ranked in the engine, with only a few values and counts coming back."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from twyman.analysis import grids
from twyman.analysis.job import Job
from twyman.analysis.measured import Measured
from twyman.analysis.summaries import Summariser
from twyman.engines import Engine
from twyman.query import quantiles
from twyman.query.cells import Layout, slicings
from twyman.query.events import Labelled
from twyman.query.formula import QuantileOf, Selection
from twyman.query.units import Enrolment
from twyman.stats import clusters, inference
from twyman.stats import quantiles as errors
from twyman.stats.means import Means
from twyman.stats.moments import Array, Moments
from twyman.stats.trees import map_arrays


def measure(
    job: Job, summariser: Summariser, metrics: Mapping[str, QuantileOf], sources: Mapping[str, Labelled], cutoff: int
) -> Iterator[Measured]:
    """Several levels of one value share their queries."""
    alike: dict[tuple[Selection, str], list[str]] = defaultdict(list)
    for name, metric in metrics.items():
        alike[metric.selection, metric.value].append(name)
    engine, enrolment = job.engine, summariser.enrolment
    for (selection, value), names in alike.items():
        job.progress(f"Ranking events for {names[0]}")
        events = sources[selection.source]
        engine.stage(quantiles.VALUES, quantiles.event_values(events, selection, value, enrolment, cutoff))
        means, shares = _by_slice(engine, enrolment, [metrics[name].level for name in names])
        engine.drop(quantiles.VALUES)
        pending = np.broadcast_to(summariser.pending([selection.horizon]), means.units.shape)
        comparison = (clusters if enrolment.clustered else inference).compare_quantiles(means, shares)
        yield Measured(names, comparison, pending, np.zeros(pending.shape), [None] * len(names))


def _by_slice(engine: Engine, enrolment: Enrolment, levels: Sequence[float]) -> tuple[Means, Moments]:
    """Over [level, phase, arm, slice]."""
    parts = []
    for layout, dimension in slicings(enrolment.layouts):
        shape = enrolment.phases, len(enrolment.arms), 1 if dimension is None else layout.sizes[dimension]
        with binned(engine, layout, dimension):
            parts.append(estimate(engine, levels, shape))
    return map_arrays(lambda *arrays: np.concatenate(arrays, axis=3), *parts)


@contextmanager
def binned(engine: Engine, layout: Layout, dimension: int | None) -> Iterator[None]:
    """Within it, the stage `event_values` can be asked for the value at any place of a cell."""
    engine.stage(quantiles.SLICED, quantiles.sliced(layout, dimension), reads="once")
    engine.stage(quantiles.BINS, quantiles.bins())
    yield
    engine.drop(quantiles.BINS)
    engine.drop(quantiles.SLICED)


def estimate(engine: Engine, levels: Sequence[float], cells: tuple[int, ...]) -> tuple[Means, Moments]:
    """For each level and `binned` cell: the quantile, and units' events at or below it over all their events."""
    found = engine.fetch(quantiles.sizes())
    events, shape = np.zeros(math.prod(cells)), (len(levels), *cells)
    events[found["cell"].astype(int)] = found["n"]
    quantile = _at_levels(engine, events, np.outer(levels, np.ones(len(events))))
    # A cell that has no events matches nothing, and keeps the list from being empty.
    found = engine.fetch(quantiles.at_or_below(np.nan_to_num(quantile).T.tolist()))
    shares = grids.read_moments(found, quantiles.AT_OR_BELOW, (len(levels), len(events)))
    brackets = [
        errors.bracket(level, shares.take([n], 0).reshape(len(events), 1, 1)).reshape(2, -1)
        for n, level in enumerate(levels)
    ]
    variance = errors.variance(*_at_levels(engine, events, np.stack(brackets, axis=1)))
    return Means.plain(*(each.reshape(shape) for each in (shares.count, quantile, variance))), shares.reshape(*shape)


def _at_levels(engine: Engine, events: Array, levels: Array) -> Array:
    """Quantiles at levels over [..., cell], interpolated between neighbouring events."""
    known = np.isfinite(levels) & (events > 0)
    result = np.full(levels.shape, np.nan)
    if not known.any():
        return result
    position, cell = (levels * (events - 1))[known], np.nonzero(known)[-1].tolist()
    sides = [list(zip(cell, side(position).astype(int).tolist(), strict=True)) for side in (np.floor, np.ceil)]
    found = engine.fetch(quantiles.at_places(sorted({*sides[0], *sides[1]})))
    amounts = dict(zip(zip(found["cell"].tolist(), found["place"].tolist(), strict=True), found["amount"], strict=True))
    below, above = (np.array([amounts[place] for place in side]) for side in sides)
    result[known] = below + (above - below) * (position % 1)
    return result
