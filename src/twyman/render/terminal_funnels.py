"""A funnel drawn in text."""

from collections.abc import Iterator

from rich.text import Text

from twyman.render import labels
from twyman.render.funnels import Arm, Funnel, Rate
from twyman.render.screen import Screen
from twyman.render.terminal_grid import MARK_STYLES


def funnel(shown: Funnel, screen: Screen) -> Iterator[Text]:
    yield from screen.paragraph(screen.text(f"Funnel: {shown.name}", "bold"))
    headings = "", "", "", "reached", "lift", "", "continued", "lift", ""
    rows = [[Text(each, "dim", justify="right") for each in headings]]
    for step, arms in shown.steps.items():
        rows += [_row("" if number else step, arm, screen) for number, arm in enumerate(arms)]
    yield from screen.columns(rows, "  ")
    yield from screen.paragraph(screen.text(labels.FUNNELS.meaning, "dim"), "  ")


def _row(step: str, arm: Arm, screen: Screen) -> list[Text]:
    half = screen.width // 10
    bar = screen.drawing("██" * round(arm.width * half) or "▏" * (arm.width > 0)).center(2 * half)
    names = screen.text(step), screen.text(arm.name, "dim")
    return [*names, Text(bar, "" if arm.reached.change else "dim"), *_cells(arm.reached), *_cells(arm.continued)]


def _cells(rate: Rate | None) -> list[Text]:
    change, mark = (rate.change.change, rate.change.mark) if rate and rate.change else ("", "")
    level = Text(rate.text if rate else "", justify="right")
    return [level, Text(change, MARK_STYLES[mark], justify="right"), Text(mark, MARK_STYLES[mark])]
