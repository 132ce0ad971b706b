"""What the server takes from a scorecard: its headline, its troubles and its official looks. A worker does this."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from twyman.analysis.boundaries import ALARM_BUDGET, EXACT_PART
from twyman.analysis.reading import Reading
from twyman.analysis.sequential import AlarmedTrail
from twyman.analysis.verdict import StarkAbort
from twyman.checks import is_plan_fact
from twyman.lifecycle.cadence import SETTLING
from twyman.lifecycle.course import Trouble
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.looks import Look
from twyman.scorecard import DECISION_ROLES, Point, Scorecard
from twyman.stats import anytime
from twyman.stats.spending import FIRST_LOOK_DAY
from twyman.wording import setting

UNBELIEVABLE = 2  # times the control's OEC, or that fraction of it, unless `plausible` says otherwise

_IN_FLIGHT = SETTLING - timedelta(minutes=1)  # so that the daily scorecard stores its look


def headline(card: Scorecard, computed_at: datetime, plausible: Mapping[str, float], *, is_warm_up: bool) -> Headline:
    """`plausible` has the largest move that is believed, by metric."""
    progress = card.progress
    is_doubted = any(each.is_raised and not is_plan_fact(each) for each in card.findings)
    health: Any = "block" if card.blocked else "warn" if is_doubted else "pass"
    return Headline(
        computed_at,
        {} if is_warm_up else card.verdicts,
        health,
        card.units,
        min(progress.day / progress.planned_days, 1) if progress and progress.planned_days and not is_warm_up else None,
        bool(progress and progress.is_over),
        tuple(_troubles(card, plausible)),
        is_warm_up,
        card.bandit.chances if card.bandit else {},
    )


def official_looks(card: Scorecard, now: datetime) -> list[Look]:
    """Only an OEC's trail marks a look as official. Without one, each whole day from the first week's end is.

    A look of the last few minutes is not stored yet, since the events that SDKs still hold would revise it.
    """
    settled = (now - _IN_FLIGHT - card.period.start) / timedelta(days=1) if card.period else 0
    oecs = {each.name for each in card.metrics if each.role == "oec"}
    marked = {point.day for trail in card.trails for point in trail.points if point.win_at is not None}

    def is_official(point: Point) -> bool:
        is_whole = point.day >= FIRST_LOOK_DAY and point.day % 1 == 0
        return point.day <= settled and (point.day in marked if oecs else is_whole)

    return [
        Look(trail.variant, trail.metric, float(point.day), point.units, point.z, point.win_at, point.harm_at)
        for trail in card.trails
        for point in filter(is_official, trail.points)
    ]


def _troubles(card: Scorecard, plausible: Mapping[str, float]) -> Iterator[Trouble]:
    for each in card.findings:
        if each.status == "block":
            yield Trouble("block", None, each.check, each.message)
    for variant, verdict in card.verdicts.items():
        for metric, words in verdict.harms.items() if isinstance(verdict, StarkAbort) else ():
            yield Trouble("harm", variant, metric, f"In {variant}, {words}.")
    for trail in card.trails:
        if isinstance(trail, AlarmedTrail):
            evidence = f"In {trail.variant}, with the data since its verdict, {trail.harm}."
            yield Trouble("harm", trail.variant, trail.metric, evidence)
    metrics = {each.name: each for each in card.metrics if each.role in DECISION_ROLES}
    doubts = {
        (each.metric, each.variant): each.message for each in card.findings if each.check == "twyman" and each.is_raised
    }
    last = {(trail.metric, trail.variant): trail.points[-1] for trail in card.trails if trail.points}
    level = ALARM_BUDGET * (1 - EXACT_PART) / max(len(metrics) * len(card.verdicts), 1)
    for row in card.results:
        if row.segment or row.metric not in metrics or row.estimate is None:
            continue
        reading, at = Reading(metrics[row.metric], row.estimate), (row.metric, row.variant)
        if reading.is_harmed:
            rings = row.estimate.basis == "monitoring" or (
                at in last and last[at].z <= -float(anytime.harm_critical(last[at].units, level))
            )
            evidence = f"In {row.variant}, {reading.change()}{reading.when()}."
            yield Trouble("harm" if rings else "loss", row.variant, row.metric, evidence)
        elif reading.is_better and at in doubts:
            yield Trouble("too_large", row.variant, row.metric, doubts[at])
        elif doubt := _early_doubt(reading, plausible.get(row.metric)):
            yield Trouble("too_large", row.variant, row.metric, f"In {row.variant}, {reading.change()}. {doubt}")


def _early_doubt(reading: Reading, bound: float | None) -> str | None:
    """The `twyman` check doubts only wins, and a ramp ends before the first. The alarm holds at any time."""
    estimate, (low, high) = reading.estimate, reading.estimate.interval
    if not (estimate.basis == "monitoring" and reading.is_better and low * high > 0):
        return None
    if bound:
        is_beyond = abs(estimate.difference) > bound * abs(estimate.control)
        return f"That is beyond the {setting(bound)} that is plausible." if is_beyond else None
    # Nobody chose this bound, so the whole interval must pass it. A metric that the control lacks is a new feature's.
    lifts = estimate.lift_interval if reading.metric.role == "oec" else None
    if lifts and (1 + lifts[0] > UNBELIEVABLE or 1 + lifts[1] < 1 / UNBELIEVABLE):
        return (
            "A change that doubles or halves an OEC is more often a fault in the data. `plausible` sets another bound."
        )
    return None
