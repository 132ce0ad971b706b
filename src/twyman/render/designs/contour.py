"""A fitted surface over two factors, with the others held at their best: as level lines, and as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twyman import wording
from twyman.render.exhibit import Drawing
from twyman.render.scale import Scale, Tick
from twyman.scorecard import MetricInfo
from twyman.sections.surface import Surface
from twyman.stats.factors import quadratic
from twyman.stats.moments import Array

WIDTH, HEIGHT = 440, 330
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 14, 12, HEIGHT - 42

_MARGIN = 0.04  # of a factor's range, so that no cell sits on the frame
_GRID, _TEXT_COLUMNS, _TEXT_ROWS = 41, 45, 13
_SHADES = " .:-=+#%"  # from worst to best


class Level(NamedTuple):
    path: str
    text: str
    label: tuple[float, float]
    strength: float  # from 0 for the worst to 1 for the best


@dataclass(frozen=True, slots=True)
class Contours:
    names: tuple[str, str]
    ticks: tuple[list[Tick], list[Tick]]
    levels: list[Level]
    cells: list[tuple[float, float]]
    best: tuple[float, float] | None
    whiskers: str  # the optimum's intervals, as a path
    key: str
    frame: tuple[int, ...] = (WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM)


def heights(surface: Surface, settings: Array) -> Array:
    """At settings over [..., factor]."""
    centre, step = np.array([(each.centre, each.step) for each in surface.spans]).T
    terms = quadratic.columns((settings - centre) / step)
    coefficients = [each.value for each in surface.coefficients.values()][-terms.shape[-1] :]
    return np.asarray(surface.at_centre + terms @ coefficients)


def drawing(surface: Surface, info: MetricInfo, pair: tuple[int, int]) -> Drawing:
    plane = _Plane(surface, info, pair)
    others = [f"{each.factor} at {plane.held[n]:.4g}" for n, each in enumerate(surface.spans) if n not in pair]
    title = f"Fitted {info.name}" + (f", with {wording.listed(others)}" if others else "")
    return Drawing(title, "contour.html", plane.contours(), list(plane.lines()))


class _Plane:
    def __init__(self, surface: Surface, info: MetricInfo, pair: tuple[int, int]) -> None:
        self._surface, self._pair, self._spans = surface, pair, [surface.spans[each] for each in pair]
        self._sign, self._is_rate = info.sign, info.is_rate
        self.held = surface.best_settings or [each.centre for each in surface.spans]
        self._mark = "the optimum" if surface.has_optimum else "the best within the tested region"

    def _heights(self, across: Array, up: Array) -> Array:
        """[up, across]."""
        settings = np.tile(np.array(self.held), (len(up), len(across), 1))
        settings[..., self._pair[0]], settings[..., self._pair[1]] = np.meshgrid(across, up)
        return heights(self._surface, settings)

    def contours(self) -> Contours:
        ends = [(each.low - (gap := _MARGIN * (each.high - each.low)), each.high + gap) for each in self._spans]
        x, y = Scale(*ends[0], LEFT, RIGHT), Scale(*ends[1], BOTTOM, TOP)
        grid = self._heights(*(np.linspace(low, high, _GRID) for low, high in ends))
        values = _round(Scale(grid.min(), grid.max(), 0, 1)) if np.ptp(grid) else []
        levels = []
        for rank, value in enumerate(values[:: self._sign]):
            if segments := list(_crossings(grid - value)):
                path = "".join("M{:.1f},{:.1f}L{:.1f},{:.1f}".format(*start, *end) for start, end in segments)
                label = min((start for start, _ in segments), key=_from_labels)
                text = wording.setting(value) if self._is_rate else f"{value:,.6g}"
                levels.append(Level(path, text, label, rank / max(len(values) - 1, 1)))
        across, up = self._pair
        best, whiskers, point = (x(self.held[across]), y(self.held[up])), "", self._surface.stationary
        if point and self._surface.has_optimum:
            left, right = (x(np.clip(end, *ends[0])) for end in point.intervals[across])
            low, high = (y(np.clip(end, *ends[1])) for end in point.intervals[up])
            whiskers = f"M{left},{best[1]}H{right}M{best[0]},{low}V{high}"
        is_marked = self._surface.best_settings is not None
        marked = f" The dot is {self._mark}{', with its intervals' * bool(whiskers)}." * is_marked
        first, second = ([Tick(axis(each), f"{each:,.6g}") for each in _round(axis)] for axis in (x, y))
        return Contours(
            names=(self._spans[0].factor, self._spans[1].factor),
            ticks=(first, second),
            levels=levels,
            cells=list({(x(each[across]), y(each[up])): None for each in self._surface.cells.values()}),
            best=best if is_marked else None,
            whiskers=whiskers,
            key=f"Bolder lines are better. Rings are the tested cells.{marked}",
        )

    def lines(self) -> Iterator[str]:
        first, second = self._spans
        across, up = np.linspace(first.low, first.high, _TEXT_COLUMNS), np.linspace(second.high, second.low, _TEXT_ROWS)
        grid = self._heights(across, up)
        gains = self._sign * grid
        bands = ((gains - gains.min()) / (np.ptp(gains) or 1) * len(_SHADES)).astype(int).clip(0, len(_SHADES) - 1)
        glyphs = np.array(list(_SHADES))[bands]
        if is_marked := self._surface.best_settings is not None:
            row, column = (
                np.abs(axis - self.held[n]).argmin() for axis, n in zip((up, across), self._pair[::-1], strict=True)
            )
            glyphs[row, column] = "●"
        names = {0: f"{second.high:g}", _TEXT_ROWS // 2: second.factor[:16], _TEXT_ROWS - 1: f"{second.low:g}"}
        margin = max(map(len, names.values()))
        for number, line in enumerate(glyphs):
            yield f"{names.get(number, ''):>{margin}} │{''.join(line)}"
        yield f"{'':{margin}} └{'─' * _TEXT_COLUMNS}"
        yield f"{'':{margin}}  {first.low:<10g}{first.factor[:23]:^{_TEXT_COLUMNS - 20}}{first.high:>10g}"
        worst, best = map(wording.rate if self._is_rate else wording.number, (grid.min(), grid.max())[:: self._sign])
        yield f"From {worst} (blank) through {_SHADES[1:]} to {best}."
        yield from [f"● is {self._mark}."] * is_marked


def _round(scale: Scale) -> list[float]:
    power = 10.0 ** np.floor(np.log10((scale.high - scale.low) / 7))
    return scale.ticks(tuple(power * each for each in (1, 2, 2.5, 5, 10)))


def _from_labels(point: tuple[float, float]) -> float:
    """Labels keep to the frame's rising diagonal, and clear of its edges."""
    across, up = (point[0] - LEFT) / (RIGHT - LEFT), (BOTTOM - point[1]) / (BOTTOM - TOP)
    return abs(across - up) + 0.05 * across + (max(abs(across - 0.5), abs(up - 0.5)) > 0.45)


def _crossings(grid: Array) -> Iterator[tuple[tuple[float, float], tuple[float, float]]]:
    """Where the grid passes through zero, as a short line in each of its squares that does (marching squares)."""
    x, y = Scale(0, _GRID - 1, LEFT, RIGHT), Scale(0, _GRID - 1, BOTTOM, TOP)
    above = (grid > 0).astype(int)
    for row, column in np.argwhere((above[1:, 1:] + above[1:, :-1] + above[:-1, 1:] + above[:-1, :-1]) % 4):
        corners = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column), (row, column)]
        points = []
        for start, end in pairwise(corners):
            if above[start] != above[end]:
                up, across = start + grid[start] / (grid[start] - grid[end]) * np.subtract(end, start)
                points.append((x(float(across)), y(float(up))))
        yield from zip(points[::2], points[1::2], strict=True)
