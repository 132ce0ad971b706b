"""A titled part of a report, in a form that the terminal and the pages can both draw."""

from collections.abc import Sequence
from dataclasses import dataclass

from twyman.scorecard import Chart


@dataclass(frozen=True)
class Grid:
    """A small table of text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the columns after these hold figures, and are aligned to the right
    note: str = ""  # how to read it

    @property
    def columns(self) -> list[int]:
        """Those that hold something."""
        return [place for place in range(len(self.header)) if not self.rows or any(row[place] for row in self.rows)]


@dataclass(frozen=True)
class Drawing:
    """A picture that no `Chart` can hold."""

    title: str
    template: str  # which gets `figures` as `drawn`
    figures: object
    lines: Sequence[str] = ()  # the same for a terminal


@dataclass(frozen=True)
class Exhibit:
    title: str
    meaning: str
    sentences: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    charts: Sequence[Chart] = ()
    drawings: Sequence[Drawing] = ()
