"""A plan, for a terminal."""

from collections.abc import Iterator

from twyman.analysis.planning.answer import Answer, MetricPlan
from twyman.render import plan_words
from twyman.render.screen import Screen
from twyman.render.terminal import WIDTH
from twyman.wording import setting

_LONGEST_BAR = 44


def to_text(plan: Answer, *, encoding: str = "utf-8") -> str:
    screen = Screen.plain(WIDTH, encoding)
    facts = "; ".join(f"{name.lower()} {value}" for name, value in plan_words.facts(plan))
    sections = [
        [*screen.wrapped(f"{plan_words.title(plan)}: {facts}")],
        screen.wrapped(plan_words.headline(plan)),
        [line for warning in plan.warnings for line in screen.wrapped(warning, "Warning: ")],
    ]
    for metric in plan.metrics:
        heading = screen.wrapped(f"{plan_words.heading(metric, plan)}. {plan_words.summary(metric)}")
        sections.append([*heading, *_chart(metric, screen)])
    if plan_words.is_extrapolated(plan.metrics):
        sections.append(screen.wrapped(plan_words.EXTRAPOLATED))
    sections.append([line for note in plan.notes for line in screen.wrapped(note, "- ")])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _chart(metric: MetricPlan, screen: Screen) -> Iterator[str]:
    """The table, with a bar for each detectable effect and a line at the target."""
    header, *rows = table = plan_words.table(metric)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    effects = [point.detectable_effect or 0 for point in metric.curve]
    room = min(WIDTH - sum(widths) - 2 * len(widths) - 2, _LONGEST_BAR) - 1
    scale = room / max(*effects, metric.target or 0) if any(effects) and room > 0 else 0
    target = round(metric.target * scale) if metric.target and scale else None

    def line(cells: list[str], drawing: str) -> str:
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        return f"  {'  '.join(aligned)}  {screen.drawing(drawing)}".rstrip()[:WIDTH]

    label = setting(metric.target or 0)
    yield line(header, "" if target is None else " " * min(target, max(room + 1 - len(label), 0)) + label)
    for row, effect, point in zip(rows, effects, metric.curve, strict=True):
        bar = ("─" if point.extrapolated else "━") * round(effect * scale)
        if target is not None:
            bar = f"{bar[:target]:<{target}}{'┼' if len(bar) > target else '│'}{bar[target + 1 :]}"
        yield line(row, bar)
