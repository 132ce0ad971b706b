"""Units that affect each other: randomising them one by one then gives another effect than randomising clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from twyman.checks.budgets import WARNINGS
from twyman.checks.effects import Effects
from twyman.checks.evidence import Evidence
from twyman.checks.moves import CLEAR_Z, needs_results
from twyman.checks.responses import picked
from twyman.scorecard import Chart, Finding, Line, MetricInfo
from twyman.stats.contrast import Contrast
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array, divide
from twyman.wording import number, p_clause, points

NAME = "interference"


def disagreement(by_unit: Contrast, by_cluster: Contrast) -> tuple[Array, Array]:
    """The error of the gap between two independent estimates, and its p-value by Welch's test."""
    variance = by_unit.se**2 + by_cluster.se**2
    freedom = divide(variance**2, divide(by_unit.se**4, by_unit.freedom) + divide(by_cluster.se**4, by_cluster.freedom))
    t = divide(by_cluster.difference - by_unit.difference, np.sqrt(variance), np.nan)
    return np.sqrt(variance), 2 * stdtr(freedom, -np.abs(t))


@dataclass(frozen=True)
class _Halves:
    """One metric and treatment in each half of the design."""

    metric: MetricInfo
    variant: str
    by_unit: Comparison
    by_cluster: Comparison

    @property
    def p_value(self) -> float:
        return float(disagreement(self.by_unit.adjusted, self.by_cluster.adjusted)[1][0])

    def figures(self) -> list[tuple[float, float, float]]:
        """The two estimates and their difference, each with its interval."""
        rows = [
            np.concatenate([each.adjusted.difference, *each.interval(each.critical(CLEAR_Z))]).tolist()
            for each in (self.by_unit, self.by_cluster)
        ]
        gap, reach = rows[1][0] - rows[0][0], float(np.hypot(*(high - low for _, low, high in rows))) / 2
        return [*((middle, low, high) for middle, low, high in rows), (gap, gap - reach, gap + reach)]

    def told(self) -> str:
        written = points if self.metric.is_rate else number
        unit, cluster, gap = (
            "{} ({} to {})".format(*(written(each, signed=True) for each in row)) for row in self.figures()
        )
        return (
            f"{self.variant} moved {self.metric.name} by {unit} where units were randomised one by one, and by "
            f"{cluster} where whole clusters were. The difference is {gap}, with {p_clause(self.p_value)}"
        )

    def chart(self, *, is_raised: bool) -> Chart:
        rows, labels = self.figures(), ("by unit", "by cluster", "difference")
        line = Line(self.variant, tuple(row[0] for row in rows), tuple((row[1], row[2]) for row in rows))
        title = f"Effect of {self.variant} on {self.metric.name}, by what was randomised"
        return Chart(title, "intervals", "number", labels, (line,), 0.0, labels[-1:] * is_raised)


def check(evidence: Evidence) -> Finding | list[Finding]:
    if evidence.by_unit is None:
        need = "It needs a design of the kind `network`, which randomises both units and clusters."
        return Finding(NAME, "skipped", f"Nothing shows whether units affect each other. {need}")
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    if evidence.is_running:
        return Finding(NAME, "skipped", "The two halves of the design are compared once, at the verdict.")
    if not (tested := sorted(_halves(evidence, effects), key=lambda each: each.p_value)):
        return Finding(NAME, "skipped", "A half has no estimate. It needs more mixed clusters, or more whole ones.")
    if raised := [each for each in tested if each.p_value <= WARNINGS[NAME] / len(tested)]:
        return [_finding(each) for each in raised]
    first = tested[0]
    message = f"There is no clear sign that units affect each other: {first.told()}. A smaller spillover may remain."
    return Finding(NAME, "pass", message, p_value=first.p_value, chart=first.chart(is_raised=False))


def _halves(evidence: Evidence, effects: Effects) -> Iterator[_Halves]:
    for metric in effects.key_metrics:
        if own := (evidence.by_unit or {}).get(metric.name):
            for arm, variant in enumerate(effects.treatments):
                halves = picked(own, 0, arm, [0]), picked(effects.comparison, effects.places[metric.name], arm, [0])
                if not any(each.obstacle()[0] for each in halves):
                    yield _Halves(metric, variant, *halves)


def _finding(found: _Halves) -> Finding:
    return Finding(
        NAME,
        "warn",
        f"Units affect each other: {found.told()}. The estimate by cluster, which the results show, is nearer to what "
        "a launch would do, but it misses whatever crosses between clusters.",
        "Do not test this change, or ones like it, by unit. Run it again with every cluster whole (`twyman design "
        "clusters`), in clusters that cut as few ties as you can afford, and decide by that.",
        found.metric.name,
        found.p_value,
        variant=found.variant,
        chart=found.chart(is_raised=True),
    )
