"""How several groups of units respond to one treatment, for the checks that compare such groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from twyman.checks.effects import UnitMoments
from twyman.scorecard import Chart, Line, MetricInfo
from twyman.stats.homogeneity import cochran_p
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Comparison
from twyman.stats.moments import Array, Moments
from twyman.stats.trees import map_arrays
from twyman.wording import number, percent, points

_CRITICAL = float(ndtri(0.975))
_FAR_Z = 3.3  # about where these checks raise a finding


def merged(own: UnitMoments, members: Array) -> Comparison:
    """Compares new groups. Each row of `members` holds the slices that make one."""

    def pooled(moments: Moments) -> Moments:
        lead = moments.count.shape[:3]
        grouped = moments.take(members.ravel().tolist(), 3).reshape(*lead, *members.shape)
        return grouped.pool(4).reshape(*lead, len(members))

    nonzero = own.nonzero[..., members].sum(-1)
    return replace(own, raw=pooled(own.raw), capped=pooled(own.capped), nonzero=nonzero).compared()


def picked(comparison: Comparison, metric: int, treatment: int, slices: Sequence[int]) -> Comparison:
    """With the slices as the one axis. The weights by phase are not kept."""
    plain = replace(comparison, weights=comparison.active)
    return map_arrays(lambda array: array[metric, treatment, list(slices)], plain)


def joined(*parts: Comparison) -> Comparison:
    return map_arrays(lambda *arrays: np.concatenate(arrays, -1), *parts)


def _widened(found: Comparison) -> Comparison:
    """Cochran's test takes the errors as known. Those from a few clusters are widened to have Student's tail."""
    means = found.adjusted
    times = np.where(means.freedom < FEWEST_ACTIVE_UNITS - 1, found.critical(_FAR_Z) / _FAR_Z, 1)
    variances = {
        name: getattr(means, name) * times**2 for name in ("control_variance", "treatment_variance", "covariance")
    }
    return replace(found, adjusted=replace(means, se=means.se * times, **variances))


@dataclass(frozen=True)
class Responses:
    """One metric and one treatment, in disjoint groups."""

    metric: MetricInfo
    variant: str
    labels: tuple[str, ...]
    comparison: Comparison  # over the groups

    @cached_property
    def usable(self) -> Array:
        return np.asarray(self.comparison.obstacle() == 0)

    @cached_property
    def p_value(self) -> float | None:
        """That they all respond alike."""
        return float(cochran_p(_widened(self.comparison))) if self.usable.sum() > 1 else None

    @cached_property
    def gains(self) -> Array:
        """Each group's z-score in the direction of the metric's goal, or 0 without a test."""
        return np.where(self.usable, self.comparison.z * self.metric.sign, 0)

    @cached_property
    def _figures(self) -> tuple[bool, Array]:
        """Whether they are lifts, which every group must have; and by group, the effect and its limits."""
        critical = self.comparison.critical(_CRITICAL)
        lifts = np.stack(self.comparison.lift(critical), -1)
        if np.isfinite(lifts[self.usable]).all():
            return True, lifts
        return False, np.stack([self.comparison.adjusted.difference, *self.comparison.interval(critical)], -1)

    def extremes(self) -> tuple[int, int]:
        """The groups whose effects lie most clearly above and below the common one."""
        places = np.flatnonzero(self.usable)
        effect, low, high = self._figures[1][places].T
        precision = 1 / (high - low)
        departure = (effect - np.average(effect, weights=precision**2)) * precision
        return int(places[departure.argmax()]), int(places[departure.argmin()])

    def effect(self, place: int) -> str:
        """`+4.1% (+1.2% to +7.0%)`."""
        is_lift, figures = self._figures
        written: Callable[..., str] = percent if is_lift else points if self.metric.is_rate else number
        return "{} ({} to {})".format(*(written(each, signed=True) for each in figures[place].tolist()))

    def chart(self, by: str, marked: Sequence[int]) -> Chart:
        is_lift, figures = self._figures
        places = np.flatnonzero(self.usable).tolist()
        rows = figures[places].tolist()
        return Chart(
            f"Effect of {self.variant} on {self.metric.name}, by {by}",
            "intervals",
            "lift" if is_lift else "number",
            tuple(self.labels[place] for place in places),
            (Line(self.variant, tuple(row[0] for row in rows), tuple((row[1], row[2]) for row in rows)),),
            reference=0.0,
            marked=tuple(self.labels[place] for place in marked),
        )
