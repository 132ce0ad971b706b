"""The exhibit of a response surface."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from twyman import wording
from twyman.render import figures
from twyman.render.exhibit import Exhibit, Grid
from twyman.scorecard import Chart, Line, MetricInfo, Scorecard
from twyman.sections.surface import Measure, Span, Surface

_MOST_PLOTS = 3
_CURVE_POINTS = 9
_NEGLIGIBLE = 0.15  # of a coded step of length one
_SHAPES = {
    "saddle": "This is a saddle, not an optimum: from its level point, {metric} improves one way and worsens another.",
    "ridge": "This is a ridge, not an optimum: {metric} clearly curves only one way, so many settings may do as well.",
    "slope": "There is no clear curve, so no optimum here: {metric} lies on a slope.",
    "flat": "The settings do not clearly move {metric}, so there is no optimum. Try wider ranges, or more units.",
}


def doubts(card: Scorecard, metric: str, is_sequential: bool) -> Iterator[str]:
    """What any model of the cells inherits from the scorecard."""
    checks = dict.fromkeys(each.check for each in card.findings if each.status == "block" or metric in each.spoils)
    if checks:
        yield f"Do not rely on this before you have read the finding of {wording.listed(checks)}."
    if is_sequential:
        yield "These intervals and p-values use all the data so far, and hold however often you look."


def exhibit(surface: Surface, info: MetricInfo, card: Scorecard) -> Exhibit:
    from twyman.render.designs import contour  # which loads NumPy

    sentences = [*_reading(surface, info), _fit(surface), *doubts(card, info.name, surface.is_sequential)]
    pairs = islice(combinations(range(len(surface.spans)), 2), _MOST_PLOTS)
    return Exhibit(
        "Response surface",
        f"A quadratic for {info.name} over {wording.listed(each.factor for each in surface.spans)}.",
        sentences,
        [_coefficients(surface, info, card)],
        [] if surface.spans[1:] else [_curve(surface, info)],
        [contour.drawing(surface, info, pair) for pair in pairs],
    )


def _reading(surface: Surface, info: MetricInfo) -> Iterator[str]:
    point, spans = surface.stationary, surface.spans
    if point and surface.has_optimum:
        ranges = list(zip(spans, point.settings, point.intervals, strict=True))
        where = wording.listed(
            f"{span.factor} = {_setting(value, span)} ({_setting(low, span)} to {_setting(high, span)})"
            for span, value, (low, high) in ranges
        )
        blocks = ", on average over the blocks" * any(name.startswith("(block") for name in surface.coefficients)
        height = f"There, {info.name} is {_height(point.predicted, info)}{blocks}."
        yield f"The optimum is a {surface.shape} at {where}. {height}"
        if loose := [span.factor for span, _, (low, high) in ranges if low < span.low or high > span.high]:
            yield f"It could yet lie outside the tested range of {wording.listed(loose)}. More units would tell."
        yield "Confirm it against the control before you launch it, since it comes from a fit."
        return
    if point and surface.shape != "saddle":
        where = _settings(point.settings, spans)
        if (surface.shape == "maximum") == (info.goal == "increase"):
            yield f"The optimum lies outside the tested range. The fit puts it at {where}, which is only a guess."
        else:
            yield f"This is a {surface.shape}, the wrong kind of extreme: {info.name} is at its worst at {where}."
    else:
        yield _SHAPES[surface.shape].format(metric=info.name)
    if surface.best_settings and surface.direction:
        moves = [
            f"{'raise' if step > 0 else 'lower'} {span.factor} by {_setting(abs(step) * span.step, span)}"
            for span, step in zip(spans, surface.direction, strict=True)
            if abs(step) >= _NEGLIGIBLE
        ]
        onward = f" Next, centre a design there, or go on in steps that {wording.listed(moves)}." if moves else ""
        yield f"Within the tested region the fit is best at {_settings(surface.best_settings, spans)}.{onward}"


def _fit(surface: Surface) -> str:
    if not (lack := surface.lack_of_fit):
        return "Lack of fit cannot be tested: that takes a repeated run, and more cells than terms."
    test = f"F = {lack.f:.3g} on {lack.freedom[0]:,.0f} and {lack.freedom[1]:,.0f}, {wording.p_clause(lack.p_value)}"
    if lack.significant:
        return f"The quadratic does not fit ({test}), so take all this as rough. Narrower ranges usually fit better."
    return f"There is no sign of a lack of fit ({test})."


def _setting(value: float, span: Span) -> str:
    """To a hundredth of the range or finer."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(span.high - span.low)))}f}"


def _settings(values: Sequence[float], spans: Sequence[Span]) -> str:
    return wording.listed(f"{span.factor} = {_setting(value, span)}" for span, value in zip(spans, values, strict=True))


def _height(measure: Measure, info: MetricInfo) -> str:
    value, low, high = map(wording.rate if info.is_rate else wording.number, (measure.value, *measure.interval))
    return f"{value} ({low} to {high})"


def _coefficients(surface: Surface, info: MetricInfo, card: Scorecard) -> Grid:
    rows = [
        [
            name,
            figures.difference(each.value, info),
            " to ".join(figures.difference(end, info) for end in each.interval),
            figures.p_value(each.p_value),
        ]
        for name, each in surface.coefficients.items()
    ]
    coding = wording.listed(f"{each.factor} from {each.centre:g} in steps of {each.step:g}" for each in surface.spans)
    header = ["term", "coefficient", f"{wording.setting(card.method.confidence)} interval", "p"]
    return Grid("The fit", header, rows, note=f"In coded units, which count {coding}.")


def _curve(surface: Surface, info: MetricInfo) -> Chart:
    import numpy as np

    from twyman.render.designs.contour import heights

    [span] = surface.spans
    settings = np.linspace(span.low, span.high, _CURVE_POINTS)
    line, ticks = Line("fit", tuple(heights(surface, settings[:, None]).tolist())), (f"{each:.4g}" for each in settings)
    return Chart(
        f"Fitted {info.name} by {span.factor}", "path", "share" if info.is_rate else "number", (*ticks,), (line,)
    )
