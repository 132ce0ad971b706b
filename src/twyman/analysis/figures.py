"""A comparison as a table of figures over [metric, treatment, slice], whichever way it is tested."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis.measured import Measured
from twyman.scorecard import MetricInfo, Segment
from twyman.stats.contrast import counted, split
from twyman.stats.inference import welch_p
from twyman.stats.means import PHASE
from twyman.stats.moments import Array
from twyman.stats.shrinkage import Prior, lift_posterior

Table = dict[str, Array]


@dataclass(frozen=True)
class Frame:
    """What the axes of a table stand for."""

    metrics: Sequence[MetricInfo]
    treatments: Sequence[str]
    slices: Sequence[Segment | None]

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.metrics), len(self.treatments), len(self.slices)

    @property
    def signs(self) -> Array:
        """1 where a rise is better, else -1."""
        return np.where(self.where(lambda metric: metric.goal == "increase"), 1, -1)

    def where(self, test: Callable[[MetricInfo], bool]) -> Array:
        return np.broadcast_to(np.array([test(each) for each in self.metrics], dtype=bool)[:, None, None], self.shape)


def figures(measured: Measured, critical: Array | float) -> Table:
    """`critical` is the intervals' half-width, as a normal z."""
    comparison = measured.comparison
    raw, adjusted = comparison.raw, comparison.adjusted
    widened = comparison.critical(critical)
    table = {
        "obstacle": comparison.obstacle(),
        "pending": np.add(*split(measured.pending)).sum(PHASE),
        "raw_control": raw.control,
        "raw_treatment": raw.treatment,
        "raw_se": raw.se,
        "raw_p": welch_p(raw),
        "control": adjusted.control,
        "treatment": adjusted.treatment,
        "se": adjusted.se,
        "lift_se": adjusted.lift_se,
        "z": comparison.z,
        "variance_reduction": comparison.variance_reduction,
        "cap": np.array(measured.caps, dtype=float)[:, None, None],
        "is_capped": np.asarray(measured.capped.any(axis=(1, 2, 3)))[:, None, None],
    }
    for names, values in [
        (("control_units", "treatment_units"), comparison.units),
        (("control_capped", "treatment_capped"), counted(comparison.weights, measured.capped)),
        (("low", "high"), comparison.interval(widened)),
        (("lift", "lift_low", "lift_high"), comparison.lift(widened)),
    ]:
        table |= dict(zip(names, values, strict=True))
    return {name: np.broadcast_to(values, raw.se.shape) for name, values in table.items()}


def outlook(table: Table, frame: Frame, priors: Mapping[str, Prior], share_of_plan: float) -> Table:
    """The lift to expect after launch. Without history, the prior's scale is the error at the planned end."""
    lift, se, signs = table["lift"], table["lift_se"], frame.signs
    without = np.array([name not in priors for name in frame.names])
    groups: list[tuple[Array | int, Prior]] = [(without, Prior(se[without] * np.sqrt(share_of_plan)))]
    groups += [(place, priors[name]) for place, name in enumerate(frame.names) if name in priors]
    found: Table = {}
    for chosen, prior in groups:
        belief, rises = lift_posterior(lift[chosen], se[chosen], prior), signs[chosen] > 0
        for name, values in {
            "expected_lift": belief.mean,
            "expected_low": belief.low,
            "expected_high": belief.high,
            "chance_to_beat": np.where(rises, belief.chance_positive, 1 - belief.chance_positive),
            "expected_loss": np.where(rises, belief.expected_shortfall, belief.expected_excess),
            "past_experiments": prior.experiments,
        }.items():
            found.setdefault(name, np.empty(lift.shape))[chosen] = values
    return found
