"""Dimensions whose mix of values differs between the arms, and whether the treatment or a faulty split is why.

Units that change their value under a treatment leave the same marks as units that are lost from one group and
gained in another, so `segment_shift` and `srm_segment` share this one decision.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from twyman.checks import srm
from twyman.checks.budgets import WARNINGS
from twyman.checks.census import Census
from twyman.checks.evidence import Evidence, Request
from twyman.stats.moments import Array, divide
from twyman.stats.shares import share_z

_SURPLUS_Z = 2
_MOVED_Z = 3


@dataclass(frozen=True)
class Moves(Request[Array]):
    """Units exposed more than once, by [stratum, arm, last value].

    A stratum's units share their phase, their first value and how often they were exposed.
    """

    dimension: str


@dataclass(frozen=True)
class Shift:
    """The value of a dimension whose share differs most between the control and a treatment."""

    dimension: str
    values: tuple[str, ...]
    shares: Array  # by [arm, value]
    arm: int
    place: int  # of the value
    p_value: float  # allowing for the number of tests
    seen_at: Literal["first", "last"]  # at the last exposure, units were seen to move; at the first, it is in doubt


def is_mismatched(evidence: Evidence) -> bool:
    """In total, which accounts for any difference within a segment."""
    return srm.check(evidence).status == "block"


def dimensions(census: Census) -> dict[str, list[int]]:
    """Those that have several values, each with its values' places among the census's segments."""
    places: dict[str, list[int]] = {}
    if census.by_segment is not None:
        for place, segment in enumerate(census.segments):
            places.setdefault(segment.name, []).append(place)
    return {name: own for name, own in places.items() if len(own) > 1}


def shifts(evidence: Evidence) -> list[Shift]:
    """The dimensions that a treatment changed or may have changed, the clearest first."""
    census = evidence.census
    changeable = {name: own for name, own in dimensions(census).items() if not census.is_calendar(name)}
    # One value of two mirrors the other.
    values = sum(len(own) if len(own) > 2 else 1 for own in changeable.values())
    tests = values * (len(census.arms) - 1) * (1 if census.by_last_segment is None else 2)
    found = [shift for name, own in changeable.items() if (shift := _shift(evidence, name, own, tests))]
    return [] if not found or is_mismatched(evidence) else sorted(found, key=lambda each: each.p_value)


def _shift(evidence: Evidence, name: str, places: list[int], tests: int) -> Shift | None:
    census = evidence.census
    assert census.by_segment is not None
    values, totals = tuple(census.segments[place].value for place in places), census.counts[..., None]

    def tested(counts: Array) -> tuple[Array, Array]:
        """The z-score of each [treatment, value] that is significant, else 0; and the p-values."""
        z = np.nan_to_num(share_z(counts, totals))
        p = np.minimum(evidence.p_value(z) * tests, 1)
        return z * (p <= WARNINGS["segment_shift"]), p

    def clearest(counts: Array, z: Array, p: Array, seen_at: Literal["first", "last"]) -> Shift:
        scores = np.abs(z) * np.where(z > 0, 1 + 1e-9, 1)  # of two mirrored values, name the one that grew
        arm, place = map(int, np.unravel_index(scores.argmax(), z.shape))
        return Shift(name, values, _shares(counts, totals), arm + 1, place, float(p[arm, place]), seen_at)

    first = census.by_segment[..., places]
    if census.by_last_segment is not None:
        last = census.by_last_segment[..., places]
        z, p = tested(last)
        if z.any() and (z := z * _has_moved(evidence, name, first, last, z)).any():
            return clearest(last, z, p, "last")
    z, p = tested(first)
    return clearest(first, z, p, "first") if z.any() and not _is_a_loss(census, first, z) else None


def _shares(counts: Array, totals: Array) -> Array:
    """By [arm, value]. The phases weigh the same in every arm, or a ramp would pass for a difference."""
    weights = totals.min(1, keepdims=True) if totals.all(1).any() else totals
    return divide((weights * divide(counts, totals)).sum(0), weights.sum(0))


def _has_moved(evidence: Evidence, name: str, first: Array, last: Array, last_z: Array) -> Array:
    """By [treatment, value]. Coming back more often gives more chances to change, so like is compared with like."""
    before, after = (_shares(each, evidence.census.counts[..., None]) for each in (first, last))
    grown = 1 - divide(before[1:] - before[0], after[1:] - after[0], 1)  # the part of the gap that opened later
    moves = evidence.ask(Moves(name)) if (grown > 1e-9).any() else None
    if moves is None:
        return np.zeros(grown.shape, bool)
    z = share_z(moves, moves.sum(-1, keepdims=True)) * np.sign(last_z)
    # Where an arm has too few who came back, the gap's growth is all that there is to go by.
    return np.where(np.isnan(z), (grown > 0.5) | (grown * np.abs(last_z) >= _MOVED_Z), z >= _MOVED_Z)


def _is_a_loss(census: Census, counts: Array, z: Array) -> bool:
    """Treatments are short of units in one value, and those units do not turn up in the others."""
    weights = divide(census.weights, census.weights.sum(1, keepdims=True))
    for arm in np.flatnonzero(z.any(1)) + 1:
        share = divide(weights[:, arm], weights[:, 0] + weights[:, arm])[:, None]
        both = counts[:, 0] + counts[:, arm]
        surplus, variance = (counts[:, arm] - both * share).sum(0), (both * share * (1 - share)).sum(0)
        scores = divide(surplus, np.sqrt(variance))
        short = int(scores.argmin())
        rest = np.arange(len(scores)) != short
        is_made_up = surplus[rest].sum() > _SURPLUS_Z * np.sqrt(variance[rest].sum())
        stands_out = ndtr(-np.abs(scores[rest]).max()) * rest.sum() < ndtr(-_SURPLUS_Z) / 2
        if is_made_up or stands_out or -scores[short] < scores.max():
            return False
    return True
