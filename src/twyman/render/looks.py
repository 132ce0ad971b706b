"""A sequential analysis in words: how far it has come, and each decision metric's path."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from twyman import wording
from twyman.scorecard import Point, Progress, Scorecard, Trail


class Gauge(NamedTuple):
    name: str
    text: str
    share: float | None  # of the plan; None where there is none


class Boundary(NamedTuple):
    key: str
    name: str
    levels: list[float | None]  # one a look


def gauges(progress: Progress, noun: str) -> list[Gauge]:
    days = _gauge("Days", progress.day, progress.planned_days, "planned")
    units = _gauge(f"{noun.capitalize()}s", progress.units, progress.planned_units, "needed")
    return [days if progress.planned_days else days._replace(text=f"{days.text}, with no planned end"), units]


def _gauge(name: str, done: float, planned: float | None, adjective: str) -> Gauge:
    if not planned:
        return Gauge(name, day(done), None)
    percent = math.floor(100 * done / planned + 1e-9)  # so that 100% means done
    return Gauge(name, f"{day(done)} of {day(planned)} {adjective} ({percent:,}%)", done / planned)


def progress_text(progress: Progress, noun: str = "unit") -> str:
    parts = [f"{each.name.lower()} {each.text}" for each in gauges(progress, noun)]
    return "; ".join([*parts, *(["the test is over"] if progress.is_over else [])])


def day(number: float) -> str:
    """Rounded down, so that a day in progress does not pass for a whole one."""
    if number < 1:
        return f"{number:.2g}"
    return f"{math.floor(number * 10 + 1e-6) / 10:,.1f}".removesuffix(".0")


def trails(card: Scorecard) -> list[Trail]:
    """Those that have a look to show."""
    kept = [
        Trail(each.metric, each.variant, tuple(p for p in each.points if math.isfinite(p.z))) for each in card.trails
    ]
    return [trail for trail in kept if trail.points]


def title(trail: Trail, card: Scorecard) -> str:
    return f"{trail.metric}, {trail.variant}" if len(card.verdicts) > 1 else trail.metric


def boundaries(points: Sequence[Point]) -> list[Boundary]:
    """From the top down, without those that never apply."""
    every = [
        Boundary("win", "win at", [_finite(point.win_at) for point in points]),
        Boundary("futile", "futile below", [_finite(point.futile_below) for point in points]),
        Boundary("harm", "harm at", [_finite(point.harm_at) for point in points]),
    ]
    return [boundary for boundary in every if any(level is not None for level in boundary.levels)]


def crossing(point: Point) -> str:
    """The mark of a look that is at or past a boundary."""
    if point.win_at is not None and point.z >= point.win_at:
        return "better"
    return "worse" if point.z <= point.harm_at else ""


def score(z: float | None) -> str:
    return "" if z is None else f"{z:+.{2 if abs(z) < 9.995 else 1 if abs(z) < 99.95 else 0}f}"


def point_text(point: Point) -> str:
    levels = [f"{each.name} {score(each.levels[0])}" for each in boundaries([point])]
    return f"Day {day(point.day)}, {wording.counted(point.units, 'unit')}: " + ", ".join(
        [f"z {score(point.z)}", *levels]
    )


def _finite(level: float | None) -> float | None:
    return level if level is not None and math.isfinite(level) else None
