"""Adds a factorial or a surface to a scorecard, whatever the cells' means came from."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from twyman.analysis.designs.factor_effects import Effects, Plan
from twyman.analysis.designs.factor_surface import surface
from twyman.analysis.reading import expecting
from twyman.scorecard import MetricInfo, Scorecard, Verdict
from twyman.sections.factors import Cell, Factorial, Response
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import AnyMoment

Observe = Callable[[MetricInfo], Observed | str]  # or why there is nothing to fit


def with_factorial(card: Scorecard, plan: Plan, observe: Observe) -> Scorecard:
    layout, barred = plan.layout, [name for name, each in card.verdicts.items() if each.verdict == "abort"]

    def response(metric: MetricInfo) -> Response:
        if isinstance(observed := observe(metric), str):
            return Response(metric.name, {}, unavailable=observed)
        return Effects(plan, metric, observed).response(barred)

    cells = zip(plan.variants, layout.places, strict=True)
    factorial = Factorial(
        factors=layout.factors,
        levels=layout.levels,
        cells=tuple(Cell(name, tuple(layout.setting(places).values())) for name, places in cells),
        resolution=layout.resolution,
        defining_relation=layout.aliases[()],
        responses=tuple(map(response, card.metrics)),
        is_sequential=isinstance(plan.yardstick, AnyMoment),
    )
    first = factorial.responses[0]
    # The best cell's verdict leads, also where the verdicts are shown without the rest.
    verdicts = dict(
        sorted(_pooled(card, factorial).items(), key=lambda each: not first.best or each[0] != first.best.variant)
    )
    return replace(card, factorial=factorial, effects=first.terms, verdicts=verdicts)


def _pooled(card: Scorecard, factorial: Factorial) -> dict[str, Verdict]:
    """One cell's own expected lift ignores the other cells, so the best gets the pooled one, and the rest none."""
    verdicts, bests = dict(card.verdicts), {each.metric: each.best for each in factorial.responses if each.best}
    for row in card.results:
        if row.segment is None and row.metric in bests and row.estimate and row.estimate.expected_lift is not None:
            best, verdict = bests[row.metric], verdicts[row.variant]
            pooled = best.expected_lift if row.variant == best.variant else None
            own = f" {expecting(row.estimate.expected_lift)}"
            reason = verdict.reason.replace(own, "" if pooled is None else f" {expecting(pooled)}")
            verdicts[row.variant] = replace(verdict, reason=reason)
    return verdicts


def with_surface(card: Scorecard, plan: Plan, observe: Observe, blocks: Sequence[str] = ()) -> Scorecard:
    metric = card.metrics[0]
    found = observed if isinstance(observed := observe(metric), str) else surface(plan, metric, observed, blocks)
    if isinstance(found, str):
        return replace(card, notes=(f"There is no surface for {metric.name}. {found}", *card.notes))
    return replace(card, surface=found)
