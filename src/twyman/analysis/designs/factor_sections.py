"""Fits a factorial or a surface, whatever the cells' means came from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from twyman.analysis.designs.factor_effects import Effects, Plan
from twyman.analysis.designs.factor_surface import surface
from twyman.scorecard import MetricInfo, Result, Scorecard
from twyman.sections.factors import Cell, Factorial, Response
from twyman.sections.surface import Surface
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import AnyMoment

Observe = Callable[[MetricInfo], Observed | str]  # or why there is nothing to fit


@dataclass(frozen=True)
class Fitted:
    factorial: Factorial | None = None
    surface: Surface | None = None
    notes: tuple[str, ...] = ()

    @property
    def has_fit(self) -> bool:
        return bool(self.surface or (self.factorial and self.factorial.responses[0].terms))

    def noting(self, note: str) -> "Fitted":
        return replace(self, notes=(note, *self.notes))

    def pooled(self, row: Result) -> Result:
        """One cell's own expected lift ignores the other cells, so the best gets the pooled one, and the rest none."""
        if not (self.factorial and row.role == "oec" and row.segment is None and row.estimate):
            return row
        if not (best := next(each.best for each in self.factorial.responses if each.metric == row.metric)):
            return row
        lift = best.expected_lift if row.variant == best.variant else None
        return replace(row, estimate=replace(row.estimate, expected_lift=lift, outlook=None))

    def onto(self, card: Scorecard) -> Scorecard:
        card = replace(card, surface=self.surface, notes=(*self.notes, *card.notes))
        if self.factorial is None:
            return card
        first = self.factorial.responses[0]
        # The best cell's verdict leads, also where the verdicts are shown without the rest.
        verdicts = dict(sorted(card.verdicts.items(), key=lambda each: not first.best or each[0] != first.best.variant))
        return replace(card, factorial=self.factorial, effects=first.terms, verdicts=verdicts)


def fit_factorial(plan: Plan, metrics: Sequence[MetricInfo], observe: Observe, aborted: Collection[str] = ()) -> Fitted:
    layout = plan.layout

    def response(metric: MetricInfo) -> Response:
        if isinstance(observed := observe(metric), str):
            return Response(metric.name, {}, unavailable=observed)
        return Effects(plan, metric, observed).response(aborted)

    cells = zip(plan.variants, layout.places, strict=True)
    factorial = Factorial(
        factors=layout.factors,
        levels=layout.levels,
        cells=tuple(Cell(name, tuple(layout.setting(places).values())) for name, places in cells),
        resolution=layout.resolution,
        defining_relation=layout.aliases[()],
        responses=tuple(map(response, metrics)),
        is_sequential=isinstance(plan.yardstick, AnyMoment),
    )
    return Fitted(factorial)


def fit_surface(plan: Plan, metric: MetricInfo, observe: Observe, blocks: Sequence[str] = ()) -> Fitted:
    found = observed if isinstance(observed := observe(metric), str) else surface(plan, metric, observed, blocks)
    if isinstance(found, str):
        return Fitted(notes=(f"There is no surface for {metric.name}. {found}",))
    return Fitted(surface=found)
