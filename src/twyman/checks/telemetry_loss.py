"""Events that were lost on their way, more often in one arm than in another, or all from some time on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twyman.checks import silence
from twyman.checks.budgets import WARNINGS
from twyman.checks.evidence import Evidence, Request
from twyman.scorecard import Chart, Finding, Line
from twyman.stats.agreement import disagreement_z
from twyman.stats.inference import Comparison
from twyman.wording import counted, listed, p_clause, percent, rate

# Losses come in bursts, so equal loss is measured a little differently in an arm that has more events.
_LEAST_POINTS, _LEAST_SHARE = 0.001, 0.05
_MOST_UNATTRIBUTED = 0.01
_REMEDY = (
    "Find what in the variant changes how events are sent: a redirect, a page that unloads sooner, a full queue. Fix "
    "it and run again, or decide on a metric that is logged on the server."
)


@dataclass(frozen=True)
class Gauge:
    """One way to see loss, as a ratio of the units' sums."""

    way: Literal["sequence", "twin", "drops"]
    name: str  # of the log, or of the client's metric
    comparison: Comparison  # lost over sent; for a twin, the client's over the server's
    spoils: tuple[str, ...]  # the metrics that are built on these events
    twin: str | None = None

    def shares(self, column: int) -> tuple[float, float]:
        """Of the control and of one treatment, capped as the test is."""
        found = self.comparison.adjusted
        return float(found.control[0, column, 0]), float(found.treatment[0, column, 0])

    def spoken(self, by_arm: dict[str, float]) -> str:
        figures = listed(f"{rate(share)} in {arm}" for arm, share in by_arm.items())
        if self.way == "twin":
            return f"As a share of its server twin {self.twin}, {self.name} is {figures}"
        witness = f"Gaps in the sequence numbers of {self.name}" if self.way == "sequence" else "Clients' own reports"
        return f"{witness} put the loss of events at {figures}"


@dataclass(frozen=True)
class Losses:
    gauges: tuple[Gauge, ...]
    unattributed: int = 0  # events reported lost, with no unit
    not_counters: tuple[str, ...] = ()  # logs whose declared `sequence` does not count up


@dataclass(frozen=True)
class Loss(Request[Losses]):
    pass


def check(evidence: Evidence) -> Finding | list[Finding]:
    losses = evidence.ask(Loss()) or Losses(())
    tests = [
        (float(evidence.p_value(z)), gauge, column)
        for gauge in losses.gauges
        for column, z in enumerate(disagreement_z(gauge.comparison))
        if np.isfinite(z)
    ]
    tests.sort(key=lambda test: test[0])
    unequal = [
        _unequal(evidence, gauge, column, p)
        for p, gauge, column in tests
        if p <= WARNINGS["telemetry_loss"] / len(tests) and _is_material(gauge, column)
    ]
    raised = [*silence.findings(evidence), *unequal, *_unattributed(evidence, losses)]
    if raised:
        return raised
    notes = [
        f"The `sequence` of {name} does not count up within a unit's events: it needs a counter for each unit."
        for name in losses.not_counters
    ]
    if losses.unattributed:
        notes.append(f"Clients reported {counted(losses.unattributed, 'lost event')} with no unit.")
    shown = [each for gauge in losses.gauges if (each := _shown(evidence, gauge))]
    if not shown:
        needs = "It needs enough events with a `sequence` number, a metric with a server `twin`, or a log of `drops`."
        return Finding("telemetry_loss", "skipped", " ".join([needs, *notes]))
    opening = (
        "No arm was found to lose more events than another." if tests else "Too few events were lost to compare arms."
    )
    message = " ".join([opening, *shown[:5], *notes])
    return Finding("telemetry_loss", "pass", message, p_value=min(1, tests[0][0] * len(tests)) if tests else None)


def _is_material(gauge: Gauge, column: int) -> bool:
    control, treatment = gauge.shares(column)
    if gauge.way == "twin":
        return abs(treatment - control) >= _LEAST_POINTS * abs(control)
    return abs(treatment - control) >= max(_LEAST_POINTS, _LEAST_SHARE * max(control, treatment))


def _shown(evidence: Evidence, gauge: Gauge) -> str | None:
    control, *treatments = evidence.census.arms
    by_arm: dict[str, float] = {}
    for column, arm in enumerate(treatments):
        if np.isfinite(shares := gauge.shares(column)).all():
            by_arm = {control: shares[0]} | by_arm | {arm: shares[1]}
    return f"{gauge.spoken(by_arm)}." if by_arm else None


def _unequal(evidence: Evidence, gauge: Gauge, column: int, p: float) -> Finding:
    arms, shares = (evidence.census.arms[0], evidence.census.arms[column + 1]), gauge.shares(column)
    title = f"{gauge.name} as a share of {gauge.twin}" if gauge.twin else "Share of events lost"
    return Finding(
        "telemetry_loss",
        "warn",
        f"{gauge.spoken(dict(zip(arms, shares, strict=True)))} ({p_clause(p)}). An arm that loses more events seems "
        "to do less, so metrics on these events move even if nobody behaves differently.",
        _REMEDY,
        metric=gauge.name if gauge.twin else None,
        p_value=p,
        variant=arms[1],
        spoils=gauge.spoils,
        chart=Chart(title, "bars", "share", arms, (Line("Logged" if gauge.twin else "Lost", shares),)),
    )


def _unattributed(evidence: Evidence, losses: Losses) -> Iterator[Finding]:
    lost = losses.unattributed
    share = lost and lost / (lost + sum(each.matched + each.unmatched for each in evidence.matchings))
    if share > _MOST_UNATTRIBUTED:
        yield Finding(
            "telemetry_loss",
            "warn",
            f"Clients reported {counted(lost, 'lost event')} ({percent(share)} of all) without saying whose they were. "
            "If they fell mostly in one arm, that arm seems to do less than it did.",
            "Find why the clients drop events, such as a full queue or a collector that was down. If it was one "
            "outage, `exclude` that time. Otherwise fix it and run again.",
            count=lost,
            spoils=next(each.spoils for each in losses.gauges if each.way == "drops"),
        )
