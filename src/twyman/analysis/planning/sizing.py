"""From how noisy a metric is to what an experiment of some size can show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from twyman.analysis.planning.answer import MetricPlan, Point, Rules
from twyman.analysis.planning.clusters import Grouping
from twyman.scorecard import Role
from twyman.stats import power
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, MOST_SKEWNESS
from twyman.wording import counted, setting

FEWEST_WEEKS_SHOWN = 8
_MOST_POINTS = 8


@dataclass(frozen=True)
class Noise:
    """A metric's behaviour for each enrolled unit, whether or not that unit has a value."""

    baseline: float
    variance: float  # over the squared baseline, after caps and adjustment
    skewness: float = 0.0
    active: float | None = None  # the share of units that are not zero
    variance_reduction: float = 0.0
    grouping: Grouping | None = None  # the other figures are as if units were randomised
    freedom: float | None = None  # of matched pairs, whose `variance` gives the error within them


def skew_factor(control: float, treatment: float) -> float:
    """The skewness of a difference between arms of these sizes, over that of one unit."""
    return (1 / treatment**2 - 1 / control**2) / math.pow(1 / treatment + 1 / control, 1.5)


@dataclass(frozen=True)
class Question:
    rules: Rules
    role: Role
    target: float | None

    def design(self, noise: Noise) -> power.Design:
        rules = self.rules
        if self.role == "guardrail":
            # One end of the interval must clear the tolerance. All guardrails must clear, so none is corrected.
            return power.Design(noise.variance, *rules.pair, rules.alpha / rules.sides, 1, rules.sequential)
        return power.Design(noise.variance, *rules.pair, rules.alpha / rules.comparisons, rules.sides, rules.sequential)

    def tested(self, noise: Noise, units: float) -> tuple[power.Design, float]:
        """The test of whatever is randomised, and the units in each of those."""
        design, grouping = self.design(noise), noise.grouping
        if grouping is None:
            return replace(design, freedom=noise.freedom), 1
        worth = grouping.worth(units)
        if grouping.count:  # they are there to be tested, however unequal
            worth = min(worth, units / design.fewest_units / (1 + 1e-9))
        return replace(design, variance=noise.variance * grouping.design_effect(units) / worth), worth

    def point(self, noise: Noise | None, units: int, weeks: int | None, *, extrapolated: bool = False) -> Point:
        if noise is None or units < self.design(noise).fewest_units:
            return Point(weeks, units, extrapolated=extrapolated)
        design, each = self.tested(noise, units)
        if (count := units / each) < design.fewest_units:
            return Point(weeks, units, extrapolated=extrapolated)
        return Point(
            weeks,
            units,
            baseline=noise.baseline,
            se=abs(noise.baseline) * math.sqrt(design.variance * sum(1 / (count * share) for share in self.rules.pair)),
            detectable_effect=power.detectable_effect(design, count, self.rules.power),
            power=power.power_at(design, self.target, count) if self.target else None,
            variance_reduction=noise.variance_reduction,
            extrapolated=extrapolated,
            withheld=self._withheld(noise, units),
            clusters=noise.grouping.at(units) if noise.grouping else None,
        )

    def _withheld(self, noise: Noise, units: int) -> str | None:
        control, treatment = (units * share for share in self.rules.pair)
        active = min(control, treatment) * noise.active if noise.active else math.inf
        skewness = abs(noise.skewness * skew_factor(control, treatment))
        enough = units * max(FEWEST_ACTIVE_UNITS / active, (skewness / MOST_SKEWNESS) ** 2)
        if active < FEWEST_ACTIVE_UNITS:
            why = f"the smaller arm expects {math.floor(active)} non-zero units, under the {FEWEST_ACTIVE_UNITS} needed"
        elif skewness > MOST_SKEWNESS:
            why = f"the difference has a skewness of {skewness:.2f}, over the limit of {MOST_SKEWNESS}"
        else:
            return None
        evenly = "" if control == treatment else ", or split more evenly"
        return f"{why}. Enrol at least {math.ceil(round(enough, 6)):,} units{evenly}"


def weeks_shown(*marked: int | None) -> list[int]:
    """Few enough for a chart, and always the first few and these."""
    wanted = {each for each in marked if each}
    last = max([FEWEST_WEEKS_SHOWN, *wanted])
    step = math.ceil(last / _MOST_POINTS)
    return sorted({1, 2, 3, 4, *range(step, last + 1, step), *wanted})


def split_cost(rules: Rules) -> float:
    return power.split_cost(*rules.pair, arms=len(rules.shares))


def guard_warnings(metric: MetricPlan, points: Sequence[Point | None]) -> list[str]:
    found = {point.units: point.withheld for point in points if point and point.withheld}
    return [
        f"At {counted(units, 'unit')} the result for {metric.name} would be withheld: {why}."
        for units, why in found.items()
    ]


def rule_notes(rules: Rules) -> list[str]:
    notes = []
    if (cost := split_cost(rules)) > 1.005:
        split = "/".join(f"{100 * share:.3g}" for share in rules.shares)
        what = f"A {split} split"
        if rules.floor and rules.pair[0] == rules.floor:
            what = f"A bandit's winner leaves the control its floor of {setting(rules.floor)}. That split"
        notes.append(f"{what} needs {cost:,.{2 if cost < 10 else 0}f} times the units of an equal one.")
    if rules.comparisons > 1:
        level = setting(float(f"{rules.alpha / rules.comparisons:.3g}"))
        notes.append(f"Alpha is divided between {rules.comparisons} pairs of OEC and treatment: {level} each.")
    if rules.sequential:
        notes.append(f"Looking every day costs {power.SEQUENTIAL_COST - 1:.0%} more units than one look (--fixed).")
    else:
        notes.append("This is for one look, at an end that is fixed beforehand. Do not stop early on a good result.")
    return notes
