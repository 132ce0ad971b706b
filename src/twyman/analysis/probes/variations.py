"""The scorecard's metrics measured in another way: counted, capped, or taken from one another."""

from dataclasses import replace

from twyman.analysis.probes.lab import Lab
from twyman.checks.cannibalisation import Rest
from twyman.checks.effects import UnitMoments
from twyman.checks.metric_srm import Coverage
from twyman.checks.outliers import Capped
from twyman.checks.pre_period import Everyone, Past
from twyman.query import sql
from twyman.query.formula import Formula, Measure, QuantileOf, Term
from twyman.query.kinds import conversion, count, mean


def coverage(lab: Lab, request: Coverage) -> dict[str, UnitMoments]:
    return lab.summarise({name: _values_counted(lab.compiled[name]) for name in request.metrics})


def everyone(lab: Lab, _: Everyone) -> UnitMoments:
    # The first is a decision metric if there is any, and those come with the units' profiles.
    name, metric = next(iter(lab.compiled.items()))
    measure = replace(_measure(metric), tally=count.tally)
    return _one(lab, name, Formula((Term(measure),), everyone=measure.selection is not None))


def past(lab: Lab, request: Past) -> UnitMoments:
    metric = lab.compiled[request.metric]
    if isinstance(metric, Formula) and metric.denominator:
        return _one(lab, request.metric, replace(metric, per_unit=False, everyone=True))
    measure = _measure(metric)
    own = measure.tally

    def or_zero(value: sql.Expr) -> sql.Expr:
        return sql.coalesce(own(value), 0)

    top, bottom = (replace(measure, tally=tally) for tally in (or_zero, conversion.tally))
    return _one(lab, request.metric, Formula((Term(top, cap="auto"),), (Term(bottom),)))


def capped(lab: Lab, request: Capped) -> UnitMoments:
    def limited(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(replace(term, cap="auto") if term.cap == "none" else term for term in terms)

    metric = lab.compiled[request.metric]
    assert isinstance(metric, Formula)
    formula = replace(metric, numerator=limited(metric.numerator), denominator=limited(metric.denominator), cap="auto")
    return _one(lab, request.metric, formula)


def rest(lab: Lab, request: Rest) -> UnitMoments | None:
    parent, local = lab.compiled[request.parent], lab.compiled[request.local]
    if not (isinstance(parent, Formula) and isinstance(local, Formula) and parent.everyone and local.everyone):
        return None
    if parent.denominator != local.denominator:
        return None
    taken = tuple(replace(term, weight=-term.weight) for term in local.numerator)
    return _one(lab, request.local, replace(parent, numerator=(*parent.numerator, *taken), is_rate=False))


def _one(lab: Lab, name: str, formula: Formula) -> UnitMoments:
    """Under a metric's own name, so that it is adjusted as that metric is."""
    return lab.summarise({name: formula})[name]


def _measure(metric: Formula | QuantileOf) -> Measure:
    return Measure(metric.selection, mean.tally, metric.value) if isinstance(metric, QuantileOf) else metric.measures[0]


def _values_counted(metric: Formula | QuantileOf) -> Formula:
    if isinstance(metric, Formula) and metric.per_unit:
        # The numerator adds nothing, but its window says which units are eligible.
        return Formula((*metric.denominator, *(Term(each.measure, 0.0) for each in metric.numerator)))
    measure = _measure(metric)
    if measure.selection is None:
        return Formula((Term(replace(measure, tally=conversion.tally)),), everyone=False)
    return Formula((Term(replace(measure, tally=count.tally), cap="auto"),))
