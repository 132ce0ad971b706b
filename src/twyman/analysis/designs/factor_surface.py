"""One metric's response surface, and what its shape allows us to say."""

from collections.abc import Sequence

import numpy as np

from twyman.analysis.designs.factor_effects import Plan
from twyman.scorecard import MetricInfo
from twyman.sections.surface import LackOfFit, Measure, Shape, Span, Stationary, Surface
from twyman.stats.factors import quadratic
from twyman.stats.factors.linear import Fit, Model, Observed, separable
from twyman.stats.factors.yardsticks import AnyMoment, Student
from twyman.stats.moments import Array


def surface(plan: Plan, metric: MetricInfo, observed: Observed, blocks: Sequence[str] = ()) -> Surface | str:
    """Or why there is none. `blocks` names them; phases have no names."""
    region, factors, yardstick = quadratic.Region.of(plan.layout), plan.layout.factors, plan.yardstick
    columns, count = quadratic.columns(region.points), len(factors)
    if not all(separable(observed, [columns])):
        return "The cells that have data cannot tell the quadratic's terms from each other, or from the blocks."
    fit = Model.of(observed, columns).fit()
    if not fit.covariance.any():
        return "The quadratic passes through every result, so its error is unknown. Repeat a run, such as the centre."
    every = np.eye(len(fit.coefficients))
    terms = every[-columns.shape[1] :]  # turns weights on the quadratic's terms into weights on all coefficients
    own, sign = terms @ fit.coefficients, metric.sign
    bend = quadratic.curvature(own, count)
    curvatures = _measures(fit, yardstick, quadratic.columns(np.linalg.eigh(bend)[1].T)[:, count:] @ terms[count:])
    shape = _shape(fit, yardstick, terms[:count], terms[count:], curvatures)

    stationary = _stationary(fit, yardstick, region, terms) if shape in ("maximum", "minimum", "saddle") else None
    has_optimum = bool(stationary and stationary.is_inside and shape == ("maximum" if sign > 0 else "minimum"))
    # A curve that may be noise must not bend the way uphill.
    believed = own * (np.arange(len(own)) < count) if shape == "slope" else own
    best = (
        np.array(stationary.coded) if stationary and has_optimum else quadratic.highest_within(region, sign * believed)
    )

    groups = len(every) - len(terms)  # fewer than the blocks if one has no results
    offsets = [f"(block {name})" for name in (blocks if len(blocks) == groups else range(1, groups + 1))]
    second = [f"{factors[a]}^2" if a == b else f"{factors[a]}:{factors[b]}" for a, b in quadratic.pairs(count)]
    names = ["(intercept)", *offsets[1:], *factors, *second]
    values = region.values
    spans = zip(factors, *np.array([values.min(0), values.max(0), region.centre, region.step]).tolist(), strict=True)
    return Surface(
        metric=metric.name,
        spans=tuple(Span(*each) for each in spans),
        cells={plan.variants[at]: tuple(values[at].tolist()) for at in np.unique(observed.cell)},
        coefficients=dict(zip(names, _measures(fit, yardstick, every), strict=True)),
        at_centre=float(fit.model.at(np.zeros((1, len(own))))[0] @ fit.coefficients),
        lack_of_fit=_lack_of_fit(fit.model, yardstick),
        curvatures=curvatures,
        shape=shape,
        stationary=stationary,
        has_optimum=has_optimum,
        best_settings=None if shape == "flat" else tuple(region.natural(best).tolist()),
        direction=None if shape == "flat" or has_optimum else tuple((best / (np.linalg.norm(best) or 1)).tolist()),
        is_sequential=isinstance(yardstick, AnyMoment),
    )


def _measures(fit: Fit, yardstick: Student, weights: Array) -> tuple[Measure, ...]:
    errors, freedom = fit.se(weights), fit.freedom(weights)
    figures = np.array([weights @ fit.coefficients, errors, errors * yardstick.critical(freedom), freedom]).T.tolist()
    return tuple(
        Measure(value, se, (value - reach, value + reach), yardstick.p((value / se) ** 2, 1, spare) if se else None)
        for value, se, reach, spare in figures
    )


def _stationary(fit: Fit, yardstick: Student, region: quadratic.Region, terms: Array) -> Stationary:
    own, count = terms @ fit.coefficients, len(region.centre)
    point = np.linalg.solve(quadratic.curvature(own, count), -own[:count] / 2)
    critical = yardstick.joint_critical(count, fit.freedom(quadratic.slopes(point) @ terms).min())
    lows, highs = map(region.natural, quadratic.plausible(point, own, terms @ fit.covariance @ terms.T, critical))
    [predicted] = _measures(fit, yardstick, fit.model.at(quadratic.columns(point[None])))
    return Stationary(
        settings=tuple(region.natural(point).tolist()),
        intervals=tuple(zip(lows.tolist(), highs.tolist(), strict=True)),
        coded=tuple(point.tolist()),
        predicted=predicted,
        is_inside=np.allclose(region.confined(point), point),
    )


def _shape(fit: Fit, yardstick: Student, linear: Array, second: Array, curvatures: Sequence[Measure]) -> Shape:
    def shows(weights: Array) -> bool:
        return yardstick.p(fit.chi_square(weights), len(weights), fit.freedom(weights).min()) <= yardstick.alpha

    # One test of all the terms comes first, so that pure noise is given a shape no more often than alpha.
    if not shows(np.vstack([linear, second])):
        return "flat"
    if not shows(second):
        return "slope"
    rises, falls = sum(each.interval[0] > 0 for each in curvatures), sum(each.interval[1] < 0 for each in curvatures)
    if rises + falls < len(curvatures):
        return "ridge"
    return "saddle" if rises and falls else "minimum" if rises else "maximum"


def _lack_of_fit(model: Model, yardstick: Student) -> LackOfFit | None:
    if (found := quadratic.misfit(model)) is None:
        return None
    chi_square, spare, replicates = found
    p = yardstick.p(chi_square, spare, replicates)
    return LackOfFit(chi_square / spare, (spare, replicates), p, p <= yardstick.alpha)
