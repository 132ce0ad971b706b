"""A funnel's steps, with each variant's rates at each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from twyman.render.display import MetricView
from twyman.render.figures import Line
from twyman.scorecard import Scorecard, Step


class Rate(NamedTuple):
    text: str
    change: Line | None  # None for the control


class Arm(NamedTuple):
    name: str
    width: float  # the share that got this far, over the largest in the funnel
    reached: Rate
    continued: Rate | None


class Funnel(NamedTuple):
    name: str
    steps: dict[str, list[Arm]]


def funnels(metrics: Sequence[MetricView], card: Scorecard) -> list[Funnel]:
    views = {each.info.name: each for each in metrics}
    return [_funnel(each, views, card) for each in metrics if each.info.steps]


def step_metrics(metrics: Sequence[MetricView]) -> set[str]:
    """Those that a drawing of each funnel shows, other than the funnels themselves."""
    names = {name for each in metrics for step in each.info.steps for name in (step.reached, step.continued) if name}
    return names - {each.info.name for each in metrics if each.info.steps}


def _funnel(funnel: MetricView, views: Mapping[str, MetricView], card: Scorecard) -> Funnel:
    widest = max(share for step in funnel.info.steps for share in _shares(views[step.reached].totals)) or 1
    return Funnel(funnel.info.name, {step.name: list(_arms(step, views, widest, card)) for step in funnel.info.steps})


def _arms(step: Step, views: Mapping[str, MetricView], widest: float, card: Scorecard) -> Iterator[Arm]:
    totals = views[step.reached].totals
    names, shares, reached = [card.control, *(line.result.variant for line in totals)], _shares(totals), _rates(totals)
    continued = _rates(views[step.continued].totals) if step.continued else None
    for place, name in enumerate(names):
        yield Arm(name, shares[place] / widest, reached[place], continued[place] if continued else None)


def _rates(totals: Sequence[Line]) -> list[Rate]:
    return [Rate(totals[0].control, None), *(Rate(line.treatment, line) for line in totals)]


def _shares(totals: Sequence[Line]) -> list[float]:
    levels = [line.result.estimate or line.result.raw for line in totals]
    return [max(share or 0, 0) for share in (levels[0].control, *(each.treatment for each in levels))]
