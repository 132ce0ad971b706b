"""Each decision metric's latest looks against its boundaries, as a small table."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from twyman import wording
from twyman.render import display, labels, looks
from twyman.render.screen import Screen
from twyman.render.terminal_grid import MARK_STYLES
from twyman.scorecard import Point, Scorecard

_LABEL_WIDTH = 16
_CELL_WIDTH = 6
_MOST_TRAILS = 6


def trails(card: Scorecard, screen: Screen) -> Iterator[Text]:
    every = looks.trails(card)
    if not every:
        return
    heading = Text.assemble((labels.LOOKS.name, "bold"), (f"  {labels.LOOKS.meaning}", "dim"))
    yield from screen.paragraph(heading)
    room = max((screen.width - _LABEL_WIDTH) // _CELL_WIDTH, 1)
    # Where not all fit, those that crossed a boundary come first.
    shown = sorted(every, key=lambda trail: not any(map(looks.crossing, trail.points)))[:_MOST_TRAILS]
    for trail in (each for each in every if each in shown):
        cut = f" (the last {room} of {len(trail.points):,} looks)" if len(trail.points) > room else ""
        yield from screen.paragraph(screen.text(looks.title(trail, card) + cut), "  ")
        yield from _table(trail.points[-room:], trusted=display.is_trusted(card, trail.metric, trail.variant))
    if rest := len(every) - len(shown):
        yield from screen.paragraph(screen.text(f"--html has {wording.counted(rest, 'more path')}.", "dim"), "  ")


def _table(points: Sequence[Point], *, trusted: bool) -> Iterator[Text]:
    def row(label: str, cells: Sequence[tuple[str, str]], style: str) -> Text:
        aligned = [(f" {text}".rjust(_CELL_WIDTH), tone) for text, tone in cells]
        line = Text.assemble(f"    {label}".ljust(_LABEL_WIDTH), *aligned, style=style)
        line.rstrip()
        return line

    limits = {
        each.key: row(each.name, [(looks.score(level), "") for level in each.levels], "dim")
        for each in looks.boundaries(points)
    }
    yield row("day", [(looks.day(point.day), "") for point in points], "dim")
    if "win" in limits:
        yield limits.pop("win")
    yield row("z", [(looks.score(each.z), MARK_STYLES[looks.crossing(each) if trusted else ""]) for each in points], "")
    yield from limits.values()
