"""Where the parts of a trail's line chart go. The template draws them as SVG."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from twyman.render import looks
from twyman.render.scale import Scale, Tick
from twyman.scorecard import Progress, Trail

WIDTH, HEIGHT = 440, 260
LEFT, RIGHT, TOP, BOTTOM = 48, WIDTH - 14, 16, HEIGHT - 40

_DAY_STEPS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 7, 14, 28, 56, 91, 182, 364)
_Z_STEPS = (1, 2, 5, 10, 20, 50, 100)


class Dot(NamedTuple):
    x: float
    y: float
    mark: str
    text: str


class Curve(NamedTuple):
    key: str
    path: str


@dataclass(frozen=True, slots=True)
class Chart:
    days: list[Tick]
    scores: list[Tick]
    zero: float
    planned_end: float | None
    curves: list[Curve]  # the boundaries, then the path itself
    dots: list[Dot]


def chart(trail: Trail, progress: Progress | None) -> Chart:
    """The axis of days runs to the planned end, so that what is still to come shows."""
    points, planned = trail.points, progress.planned_days if progress else None
    lines = [*looks.boundaries(points), looks.Boundary("path", "z-score", [point.z for point in points])]
    levels = [level for line in lines for level in line.levels if level is not None]
    low, high = min(*levels, -1), max(*levels, 1)
    margin = 0.08 * (high - low)
    x = Scale(0, max(points[-1].day, planned or 0) or 1, LEFT, RIGHT)
    y = Scale(low - margin, high + margin, BOTTOM, TOP)
    across = [x(point.day) for point in points]
    return Chart(
        days=[Tick(x(day), looks.day(day)) for day in x.ticks(_DAY_STEPS)],
        scores=[Tick(y(z), f"{z:+g}" if z else "0") for z in y.ticks(_Z_STEPS)],
        zero=y(0),
        planned_end=x(planned) if planned else None,
        curves=[Curve(line.key, _path(across, line.levels, y)) for line in lines],
        dots=[Dot(x(point.day), y(point.z), looks.crossing(point), looks.point_text(point)) for point in points],
    )


def _path(across: list[float], levels: list[float | None], y: Scale) -> str:
    """It breaks where a boundary does not apply. A lone look is a short dash."""
    places = [None if level is None else (x, y(level)) for x, level in zip(across, levels, strict=True)]
    runs = [[place for place in run if place] for applies, run in groupby(places, key=bool) if applies]
    return "".join("M" + "L".join(f"{x},{up}" for x, up in run) + ("" if run[1:] else "m-7,0h14") for run in runs)
