"""One decision metric's result, read in the direction of its goal and put into words."""

import math
from dataclasses import dataclass

from twyman.scorecard import Estimate, MetricInfo
from twyman.spec.experiment import Questions
from twyman.stats import power
from twyman.wording import days, number, percent, points, setting


@dataclass(frozen=True)
class Reading:
    metric: MetricInfo
    estimate: Estimate

    @property
    def is_better(self) -> bool:
        return self.metric.sign * self.estimate.difference > 0

    @property
    def wins(self) -> bool:
        return self.estimate.significant and self.is_better

    @property
    def is_harmed(self) -> bool:
        return self.estimate.significant and not self.is_better and not self.is_within_tolerance

    @property
    def is_within_tolerance(self) -> bool:
        return self.metric.tolerance is not None and self._relative_gains[0] > -self.metric.tolerance

    def excludes_gain(self, size: float) -> bool:
        return self._relative_gains[1] < size

    @property
    def _gains(self) -> list[float]:
        """The worst and the best that the interval allows: lifts if there are any, else differences."""
        return sorted(self.metric.sign * end for end in self.estimate.lift_interval or self.estimate.interval)

    @property
    def _relative_gains(self) -> list[float]:
        if self.estimate.lift_interval:
            return self._gains
        base = abs(self.estimate.control)
        return [gain / base if base else math.copysign(math.inf, gain) for gain in self._gains]

    def _size(self, value: float, *, signed: bool = False) -> str:
        absolute = points if self.metric.is_rate else number
        return (percent if self.estimate.lift_interval else absolute)(value, signed=signed)

    def change(self) -> str:
        """`revenue rose 4.1% (interval +1.2% to +7.0%)`."""
        estimate = self.estimate
        low, high = (self._size(end, signed=True) for end in estimate.lift_interval or estimate.interval)
        size = self._size(abs(estimate.difference if estimate.lift is None else estimate.lift))
        return f"{self.metric.name} {'rose' if estimate.difference > 0 else 'fell'} {size} (interval {low} to {high})"

    def when(self) -> str:
        return "" if self.estimate.day is None else f" at day {days(self.estimate.day)}"

    def expectation(self) -> list[str]:
        lift = self.estimate.expected_lift
        return (
            []
            if lift is None
            else [f"Wins tend to be overstated, so expect {percent(lift, signed=True)} after launch."]
        )

    def possible_harm(self) -> str:
        worst = self._gains[0]
        if worst >= 0:
            return f"{self.metric.name} is no worse"
        beyond = "" if self.metric.tolerance is None else f", beyond the {setting(self.metric.tolerance)} tolerated"
        return f"{self.metric.name} could still be up to {self._size(-worst)} worse{beyond}"

    def ruled_out(self) -> str:
        worst, best = self._gains
        gain = f"a gain above {self._size(best)}" if best > 0 else "any gain"
        loss = f"a loss above {self._size(-worst)}" if worst < 0 else "any loss"
        return f"For {self.metric.name}, the data rule out {gain} and {loss}"

    def units_to_detect(self, size: float, questions: Questions) -> float | None:
        """How many times the present units it takes to tell a relative change of this size from none."""
        change = size * abs(self.estimate.control)
        tail = questions.alpha / questions.sides
        detectable = power.detectable_at(self.estimate.se, tail, sequential=questions.is_sequential)
        return (detectable / change) ** 2 if change else None
