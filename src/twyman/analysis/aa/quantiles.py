"""Quantiles do not add up over buckets, but counts of events in narrow bins do."""

from dataclasses import replace

import numpy as np

from twyman.analysis.aa.trials import Trial, trials
from twyman.analysis.quantiles import estimate
from twyman.engines import Engine
from twyman.query import buckets, quantiles
from twyman.query.units import Enrolment
from twyman.stats import binned, clusters, inference
from twyman.stats.means import Means
from twyman.stats.moments import Array, divide
from twyman.stats.resplit import Splits


def of_quantile(engine: Engine, enrolment: Enrolment, name: str, level: float, splits: Splits) -> Trial:
    """The stage `event_values` must exist, `binned` by phase."""
    size, found = enrolment.layouts[0].combinations, engine.fetch(quantiles.sizes())
    estimates = np.full((3, 1, enrolment.phases, 2, splits.runs), np.nan)
    estimates[0] = 0
    squares, is_tied = np.zeros((enrolment.phases, size)), False
    for phase, events in zip(found["cell"].tolist(), found["n"].tolist(), strict=True):
        places = [(phase, place) for place in binned.places_to_mark(level, events)]
        marks = np.unique(engine.fetch(quantiles.at_places(places))["amount"]).astype(float)
        tallies = _tallies(engine, marks, phase, size)
        by_arm = splits.add(tallies.reshape(size, -1), phase).reshape(-1, *tallies.shape[1:])
        estimates[:, 0, phase] = binned.estimate(level, marks, *by_arm.swapaxes(0, 1)).reshape(3, 2, -1)
        squares[phase] = tallies[:, 1].sum(-1)
        is_tied |= _is_tied(level, tallies[:, 0].sum(0))
    # The arms pooled are all the units, whatever the split, so their shape is found once.
    _, everyone = estimate(engine, [level], (enrolment.phases, 1, 1))
    compare = (clusters if enrolment.clustered else inference).compare_quantiles
    compared = compare(Means.plain(*estimates), everyone.resized(estimates[0]))
    [trial] = trials([name], compared, divide(squares.max(), squares.sum())[None])
    return replace(trial, raw_p=np.zeros(0), is_tied=is_tied)


def _tallies(engine: Engine, marks: Array, phase: int, size: int) -> Array:
    """Over [bucket, tally, bin]."""
    found = engine.fetch(buckets.binned(marks.tolist(), phase * size, size))
    tallies = np.zeros((size, len(buckets.TALLIES), 2 * len(marks) - 1))
    tallies[found["cell"], :, found["bin"]] = np.column_stack([found[name] for name in buckets.TALLIES])
    return tallies


def _is_tied(level: float, events: Array) -> bool:
    """Some value near the quantile is shared by more events than the quantile's own error spans."""
    reached = events.cumsum()
    place, error = level * reached[-1], binned.independent_error(level, reached[-1])
    near = (reached > place - 2 * error) & (reached - events < place + 2 * error)
    return bool((events * near)[::2].max() > max(error, 1))
