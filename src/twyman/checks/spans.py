"""What `novelty` and `weekday` share: the decision metrics in spans of each unit's own time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from twyman.checks.evidence import Evidence, Request
from twyman.scorecard import Interval, Line, MetricInfo
from twyman.stats.homogeneity import weaker
from twyman.stats.paired import Lifts, Spanned
from twyman.wording import listed, percent

MOST_METRICS = 20  # each takes a pass over its events
WORKDAYS, WEEKEND, ALL_WEEK = range(5), range(5, 7), range(7)
_LEAST_CHANGE = 0.25  # of the larger lift. A huge test would otherwise warn of +20% becoming +19%
_NEARLY_AS_GOOD = 0.8
_ABOUT_A_WEEK = range(6, 9)  # in whole days observed. Few units, or none, have then had seven


@dataclass(frozen=True)
class Span:
    """Days since a unit's first exposure, from `first` up to but without `last`."""

    first: int = 0
    last: int | None = None  # None for as many whole weeks as the unit has had
    weekdays: range = ALL_WEEK  # Monday is 0
    visits: range | None = None  # counted from 1. The metric is then taken over the units that made such a visit

    @property
    def length(self) -> float:
        return (7 if self.last is None else self.last - self.first) * len(self.weekdays) / 7


@dataclass(frozen=True)
class Panel:
    """One or two spans, among the units that entered at least `days` before the cut-off."""

    days: int
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class BySpan(Request[dict[Panel, Spanned]]):
    """A metric in each panel that its kind, delay and window allow."""

    metric: str
    panels: tuple[Panel, ...]


@dataclass(frozen=True)
class Run:
    """The experiment's time in days, on the wall clock of the spec's zone."""

    first_weekday: int
    length: float  # to the cut-off, or to the last row if no end was declared
    readings: tuple[Interval, ...]  # each way to read the length, with the doubt that undeclared dates leave
    is_cut_short: bool  # before its declared end
    days_observed: int  # whole ones, since the start


@dataclass(frozen=True)
class Dates(Request[Run]):
    pass


def weekends(first: int = 0) -> Panel:
    """Whole weeks give each unit five weekdays for every two days of weekend, whenever it entered."""
    return Panel(first + 7, (Span(first, None, WORKDAYS), Span(first, None, WEEKEND)))


FIRST_DAYS = Panel(4, (Span(0, 2), Span(2, 4)))


def ageing(evidence: Evidence) -> list[Panel]:
    """The first week's two parts, and that week against as much of the second as enough units have had."""
    panels = [Panel(7, (Span(0, 3), Span(3, 7)))]
    if (run := evidence.ask(Dates())) and run.days_observed in _ABOUT_A_WEEK:
        panels.append(FIRST_DAYS)
    information = {days: _units_with(evidence, days) / (1 / 7 + 1 / (days - 7)) for days in range(10, 15)}
    if best := max(information.values()):
        days = max(days for days, each in information.items() if each >= _NEARLY_AS_GOOD * best)
        panels.append(Panel(days, (Span(0, 7), Span(7, days))))
    return panels


def _units_with(evidence: Evidence, days: int) -> float:
    """At least this many units entered so long before the cut-off."""
    run = evidence.ask(Dates())
    return float(evidence.census.entrants[: max(0, run.days_observed - days)].sum()) if run else 0


@dataclass(frozen=True)
class Change:
    """How one treatment's effect on one metric differs between a panel's two spans."""

    metric: MetricInfo
    variant: str
    column: int  # the treatment's place
    panel: Panel
    spanned: Spanned
    relative_z: float
    z: float  # the weaker of the absolute and the relative test; zero if they disagree

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.z)))

    def lift(self, span: int) -> float:
        return float(self.spanned.lifts(span).lift[self.column])

    def sign(self, span: int) -> int:
        return int(self.spanned.lifts(span).sign[self.column])

    @property
    def is_material(self) -> bool:
        first, second = self.lift(0), self.lift(1)
        return abs(second - first) >= _LEAST_CHANGE * max(abs(first), abs(second))

    @property
    def subject(self) -> str:
        """A conversion saturates, so its spans are compared on the events that it is made from."""
        return f"the events behind {self.metric.name}" if self.metric.kind == "conversion" else self.metric.name

    def spoken(self, span: int) -> str:
        return percent(self.lift(span), signed=True)

    def also_in(self, evidence: Evidence, panel: Panel) -> float | None:
        """The relative test's z in another panel, positive where it agrees with this one. None if it cannot be made."""
        spanned = (evidence.ask(BySpan(self.metric.name, (panel,))) or {}).get(panel)
        z = spanned.relative_z()[self.column] if spanned else np.nan
        return float(z * np.sign(self.z)) if np.isfinite(z) else None


def obstacle(evidence: Evidence) -> str | None:
    """Why spans cannot be compared at all."""
    if evidence.period is None:
        return "It needs logs, in which each event has a time."
    if evidence.is_clustered:
        return "The units of a cluster share its good and bad days. It needs units that were randomised one by one."
    if evidence.is_running:
        return "It runs once, when a verdict is due."
    if evidence.effects is None or not evidence.effects.decisive:
        return "It needs the results of an OEC or a guardrail."
    return None


def changes(evidence: Evidence) -> Iterator[Change]:
    """Every test that passes the guards. Both checks ask the same, so the events are read once."""
    assert evidence.effects is not None
    panels = (*ageing(evidence), weekends())
    for metric in evidence.effects.decisive[:MOST_METRICS]:
        for panel, spanned in (evidence.ask(BySpan(metric.name, panels)) or {}).items():
            first, second = panel.spans
            relative, absolute = spanned.relative_z(), spanned.absolute_z((first.length, second.length))
            # A constant lift fails the absolute test and a constant difference the relative one, so both must agree.
            z = weaker(relative, absolute)
            for column in np.flatnonzero(np.isfinite(relative + absolute)).tolist():
                variant = evidence.effects.treatments[column]
                yield Change(metric, variant, column, panel, spanned, float(relative[column]), float(z[column]))


def tested(found: list[Change]) -> str:
    return listed(dict.fromkeys(each.metric.name for each in found))


def line(change: Change, lifts: list[Lifts | None]) -> Line:
    """The treatment's figure in each of these."""
    known = [each if each and np.isfinite(each.lift[change.column]) else None for each in lifts]
    return Line(
        change.variant,
        tuple(float(each.lift[change.column]) if each else None for each in known),
        tuple((float(each.low[change.column]), float(each.high[change.column])) if each else None for each in known),
    )
