"""A plan as one self-contained page, with each metric's detectable effect as an SVG chart."""

from dataclasses import dataclass

from twyman.analysis.planning.answer import Answer, MetricPlan
from twyman.render import display, plan_words
from twyman.render.html import environment
from twyman.render.scale import Scale, Tick
from twyman.render.trail_chart import BOTTOM, LEFT, RIGHT, TOP, Dot
from twyman.wording import counted, percent, setting

_STEPS = tuple(step * 10.0**power for power in range(-9, 16) for step in (1, 2, 5))


@dataclass(frozen=True, slots=True)
class Chart:
    across: list[Tick]
    up: list[Tick]
    label: str
    target: float | None
    measured: str
    extrapolated: str
    dots: list[Dot]


def to_html(plan: Answer, *, embedded: bool = False) -> str:
    template = environment().get_template("plan.html")
    return display.printable(template.render(plan=plan, words=plan_words, chart=chart, embedded=embedded))


def chart(metric: MetricPlan) -> Chart | None:
    points = [(each, each.detectable_effect) for each in metric.curve if each.detectable_effect]
    if not points:
        return None
    noun = "week" if points[0][0].weeks else "unit"
    x = Scale(0, 1.04 * max(each.weeks or each.units for each, _ in points), LEFT, RIGHT)
    y = Scale(0, 1.08 * max(metric.target or 0, *(effect for _, effect in points)), BOTTOM, TOP)
    dots = []
    for point, effect in points:
        size, mark = point.weeks or point.units, "extrapolated" if point.extrapolated else ""
        dots.append(Dot(x(size), y(effect), mark, f"{counted(size, noun)}: {percent(effect)} {mark}".strip()))
    measured = sum(not dot.mark for dot in dots)
    return Chart(
        across=[Tick(x(size), _short(size)) for size in x.ticks(tuple(step for step in _STEPS if step >= 1))],
        up=[Tick(y(effect), setting(effect)) for effect in y.ticks(_STEPS)],
        label=f"{noun.capitalize()}s",
        target=y(metric.target) if metric.target else None,
        measured=_path(dots[:measured]),
        extrapolated=_path(dots[max(measured - 1, 0) :]),
        dots=dots,
    )


def _path(dots: list[Dot]) -> str:
    return "M" + "L".join(f"{dot.x},{dot.y}" for dot in dots) if dots[1:] else ""


def _short(size: float) -> str:
    scale, suffix = next((each for each in [(1e9, "B"), (1e6, "M"), (1e3, "k")] if size >= each[0]), (1, ""))
    return f"{size / scale:g}{suffix}"
