"""Pairs of segment values that respond differently: found on one half of the units, and confirmed on the other."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from twyman.checks import mixes, responses
from twyman.checks.census import Census
from twyman.checks.effects import UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.responses import Responses
from twyman.scorecard import Finding, MetricInfo, Segment
from twyman.stats.homogeneity import gap_z, weaker
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays
from twyman.wording import counted, listed, p_clause

MOST_DIMENSIONS = 8
MOST_VALUES = 8  # of each dimension. The rarer ones count as one more, which is not searched
_CANDIDATES = 3  # for each metric and treatment
_PROMISING_Z = 2
_FIND, _CONFIRM = 0, 1


@dataclass(frozen=True)
class Side:
    dimension: str
    values: tuple[str, ...]
    has_rest: bool

    @property
    def size(self) -> int:
        return len(self.values) + self.has_rest


@dataclass(frozen=True)
class Crossings(Request[Mapping[str, Sequence[UnitMoments]]]):
    """By metric, then for each pair of sides: slices that run over [half, first value, second value]."""

    metrics: tuple[str, ...]
    pairs: tuple[tuple[Side, Side], ...]


@dataclass(frozen=True)
class _Candidate:
    sides: tuple[Side, Side]
    values: tuple[str, str]
    promise: float  # its z-score in the half that found it
    confirmation: float  # in the other half, in the same direction
    groups: Responses  # in that other half: the pair, then the rest of each of its two values


def search(evidence: Evidence, dimensions: Sequence[str], level: float) -> tuple[list[Finding], str]:
    """The pairs that are confirmed, and a sentence on what was searched."""
    effects = evidence.effects
    assert effects is not None
    sides = [_side(evidence.census, name) for name in dimensions[:MOST_DIMENSIONS]]
    pairs = tuple(itertools.combinations(sides, 2))
    metrics = [each for each in effects.key_metrics if each.name in effects.moments]
    answer = evidence.ask(Crossings(tuple(each.name for each in metrics), pairs)) if pairs and metrics else None
    if not answer:
        return [], " Pairs were not searched: that needs two segments, and a metric that is not a quantile."

    shortlists = []
    for metric in metrics:
        crossings = zip(pairs, answer[metric.name], strict=True)
        found = [each for pair, own in crossings for each in _candidates(metric, effects.treatments, pair, own)]
        found.sort(key=lambda each: -each.promise)
        shortlists += [[c for c in found if c.groups.variant == arm][:_CANDIDATES] for arm in effects.treatments]
    tests = sum(map(len, shortlists))
    best = [max(own, key=lambda each: each.confirmation) for own in shortlists if own]
    judged = sorted(((float(ndtr(-each.confirmation)) * tests, each) for each in best), key=lambda pair: pair[0])
    among = f" among the first {MOST_DIMENSIONS}" if len(dimensions) > MOST_DIMENSIONS else ""
    searched = f" A search of {counted(len(pairs), 'pair')} of segments{among} confirmed nothing."
    return [_finding(each, p, level / tests) for p, each in judged if p <= level], searched


def _side(census: Census, name: str) -> Side:
    assert census.by_segment is not None
    sizes = census.by_segment.sum((0, 1))
    places = sorted(mixes.dimensions(census)[name], key=lambda place: -sizes[place])
    return Side(name, tuple(census.segments[n].value for n in places[:MOST_VALUES]), len(places) > MOST_VALUES)


def _candidates(
    metric: MetricInfo, treatments: Sequence[str], sides: tuple[Side, Side], own: UnitMoments
) -> Iterator[_Candidate]:
    """A pair must differ from the rest of both its values, or one dimension alone would explain it."""
    grid = np.arange(2 * sides[0].size * sides[1].size).reshape(2, sides[0].size, sides[1].size)
    cells, *rests = (responses.merged(own, each) for each in (grid.reshape(-1, 1), _others(grid, 2), _others(grid, 1)))
    gaps = (gap_z(map_arrays(lambda *arrays: np.stack(arrays, -1), cells, rest)) for rest in rests)
    scores = weaker(*gaps).reshape(len(treatments), *grid.shape)[..., : len(sides[0].values), : len(sides[1].values)]
    for arm, variant in enumerate(treatments):
        found = scores[arm, _FIND]
        for flat in np.argsort(-np.abs(found), axis=None)[:_CANDIDATES]:
            row, column = map(int, np.unravel_index(flat, found.shape))
            if abs(z := float(found[row, column])) >= _PROMISING_Z:
                values = sides[0].values[row], sides[1].values[column]
                labels = (
                    " × ".join(values),
                    f"{values[0]}, other {sides[1].dimension}",
                    f"{values[1]}, other {sides[0].dimension}",
                )
                groups = Responses(metric, variant, labels, _of([cells, *rests], arm, grid[_CONFIRM, row, column]))
                yield _Candidate(sides, values, abs(z), float(np.sign(z) * scores[arm, _CONFIRM, row, column]), groups)


def _others(grid: Array, axis: int) -> Array:
    """For each cell, those that differ from it along this axis alone."""
    rolled = [np.roll(grid, step, axis).ravel() for step in range(1, grid.shape[axis])]
    return np.stack(rolled, -1)


def _of(parts: Sequence[Comparison], arm: int, place: int) -> Comparison:
    return responses.joined(*(responses.picked(each, 0, arm, [place]) for each in parts))


def _finding(pair: _Candidate, p: float, harm_level: float) -> Finding:
    groups, names = pair.groups, [side.dimension for side in pair.sides]
    first, second = (f"{name} = {value}" for name, value in zip(names, pair.values, strict=True))
    is_hurt = ndtr(groups.gains[0]) <= harm_level
    rests = listed(f"{groups.effect(n)} in the rest of {each}" for n, each in enumerate((first, second), 1))
    return Finding(
        "heterogeneity",
        "warn",
        f"{groups.variant} {'hurts' if is_hurt else 'has a different effect on'} {groups.metric.name} where {first} "
        f"and {second}: {groups.effect(0)}, against {rests}. The pair was found on one half of the units, and these "
        f"figures are from the other ({p_clause(p)}). Neither segment alone accounts for it.",
        "Try the treatment as that group sees it: an effect this narrow is often a bug in one combination.",
        groups.metric.name,
        p,
        variant=groups.variant,
        harmed=(Segment(" × ".join(names), groups.labels[0]),) if is_hurt else (),
        chart=groups.chart(listed(names), [0]),
    )
