"""How each metric moved in total, over all the data so far: what the checks on effects start from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.scorecard import DECISION_ROLES, Chart, Finding, Line, MetricInfo
from twyman.spec.metrics import Mean, Quantile, Ratio
from twyman.stats.inference import Comparison
from twyman.stats.trees import map_arrays
from twyman.wording import number, percent, rate

CLEAR_Z = 1.96  # for describing a move; raising a finding takes the check's own level


@dataclass(frozen=True)
class Move:
    metric: MetricInfo
    variant: str
    control: float
    treatment: float
    se: float
    z: float  # zero where the guards allow no test
    p_value: float
    is_tested: bool

    @property
    def difference(self) -> float:
        return self.treatment - self.control

    @property
    def lift(self) -> float | None:
        return self.difference / self.control if self.control > 0 else None

    @property
    def gain(self) -> float:
        """The z-score in the direction of the metric's goal."""
        return self.metric.sign * self.z

    @property
    def is_decisive(self) -> bool:
        return self.metric.role in DECISION_ROLES

    def change(self) -> str:
        """`revenue rose 4.1% (from 2.000 to 2.082)`."""
        size = "" if self.lift is None else f" {percent(abs(self.lift))}"
        ends = (figure(self.metric, each) for each in (self.control, self.treatment))
        return f"{self.metric.name} {'rose' if self.difference > 0 else 'fell'}{size} (from {' to '.join(ends)})"

    def story(self) -> str:
        """The change, or that there is no clear one."""
        if not self.is_tested:
            return f"{self.metric.name} could not be tested"
        size = size_of(self.difference, self.control)
        return self.change() if abs(self.z) >= CLEAR_Z else f"{self.metric.name} did not clearly move ({size})"


def moves(evidence: Evidence, metrics: Sequence[MetricInfo], comparison: Comparison | None = None) -> list[Move]:
    """By metric and then by treatment. A probe's `comparison` of these metrics may stand in for the scorecard's."""
    effects = evidence.effects
    assert effects is not None
    if not metrics:
        return []
    if comparison is None:
        places = [effects.places[each.name] for each in metrics]
        comparison = map_arrays(lambda array: array[..., :1][places], effects.comparison)
    tested, adjusted = comparison.obstacle() == 0, comparison.adjusted
    z = np.where(tested, comparison.z, 0)
    columns = adjusted.control, adjusted.treatment, adjusted.se, z, evidence.p_value(z), tested
    rows = zip(*(each[..., 0].ravel().tolist() for each in columns), strict=True)
    return [Move(metric, variant, *next(rows)) for metric in metrics for variant in effects.treatments]


def levels(check: str, tests: Sequence[Move]) -> dict[bool, float]:
    """Each test's share of the check's budget, by whether it is decisive: many diagnostics must not blunt an OEC's."""
    kinds = [each.is_decisive for each in tests]
    return {kind: WARNINGS[check] / len(set(kinds)) / kinds.count(kind) for kind in set(kinds)}


def outside_funnels(effects: Effects) -> list[MetricInfo]:
    """Without the conditional rates of funnels, whose changing base is the funnel check's to explain."""
    conditional = {step.continued for metric in effects.metrics for step in metric.steps}
    return [each for each in effects.metrics if each.name not in conditional]


def leaves_some_out(evidence: Evidence, metric: MetricInfo) -> bool:
    """Of a spec's metric: only the units with a value count, and the treatment may choose which those are."""
    declared = evidence.declared.get(metric.name)
    return isinstance(declared, Mean | Quantile) or (isinstance(declared, Ratio) and declared.average == "units")


def is_shown(evidence: Evidence, variant: str) -> bool:
    """Whether the treatment's results are in the report, so that any finding may speak of them."""
    return any(each.variant == variant for each in evidence.outcomes or ())


def figure(metric: MetricInfo, value: float) -> str:
    return rate(value) if metric.is_rate else number(value)


def size_of(difference: float, control: float) -> str:
    """As a lift, where the control is above zero."""
    return percent(difference / control, signed=True) if control > 0 else number(difference, signed=True)


def lift_chart(title: str, shown: Iterable[Move], marked: str) -> Chart | None:
    """Lifts with rough intervals, for those of these moves that have one."""
    known = [(each, each.lift) for each in shown if each.is_tested and each.lift is not None]
    if not known:
        return None
    spans = tuple((lift - (reach := CLEAR_Z * each.se / each.control), lift + reach) for each, lift in known)
    line = Line(known[0][0].variant, tuple(lift for _, lift in known), spans)
    labels = tuple(each.metric.name for each, _ in known)
    return Chart(title, "intervals", "lift", labels, (line,), 0.0, (marked,) * (marked in labels))


def needs_results(check: str) -> Finding:
    return Finding(check, "skipped", "No metric was measured. It needs metrics, and data that no check blocks.")


def strongest_first(raised: Iterable[Finding]) -> list[Finding]:
    return sorted(raised, key=lambda each: each.p_value or 0)
