"""One metric's main effects, interactions and best cell, from its means in the cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from twyman.scorecard import Method, MetricInfo
from twyman.sections import factors as section
from twyman.stats.factors import selection
from twyman.stats.factors.layout import Layout, Term
from twyman.stats.factors.linear import Fit, Model, Observed, separable
from twyman.stats.factors.logit import log_odds
from twyman.stats.factors.yardsticks import FEWEST_FOR_LENTH, MAINS_SHARE, Lenth, Student, pseudo_error
from twyman.stats.moments import Array
from twyman.wording import listed

_FEWEST_SPARE = 3  # degrees of freedom. With fewer, the small effects say more about the error


@dataclass(frozen=True)
class Plan:
    """What all the metrics of one design share."""

    layout: Layout
    variants: Sequence[str]  # of its cells, the control first
    method: Method
    yardstick: Student


class Effects:
    def __init__(self, plan: Plan, metric: MetricInfo, observed: Observed) -> None:
        self._plan, self._layout, self._metric, self._observed = plan, plan.layout, metric, observed
        self._cells = np.unique(observed.cell)
        # Without every cell, fitting the higher interactions would double the variance of all the rest.
        terms = [each for each in plan.layout.terms if len(each) <= 2 or len(self._cells) == len(plan.variants)]
        self._terms = list(compress(terms, separable(observed, [plan.layout.columns(each) for each in terms])))
        self._yardstick = plan.yardstick
        self._noise: section.Noise = "residuals" if observed.covariance is None else "units"

    def response(self, barred: Collection[str]) -> section.Response:
        """No cell of `barred` can be the best."""
        layout, name = self._layout, self._metric.name
        if lost := [factor for place, factor in enumerate(layout.factors) if (place,) not in self._terms]:
            why = "the blocks" if len(self._cells) == len(layout.places) else "the rest, in the cells that remain"
            return section.Response(name, {}, unavailable=f"The effect of {listed(lost)} cannot be told from {why}.")
        fit = self._fit()
        weights = self._weights(fit)
        has_error = bool(fit.covariance.any())
        chi_squares = np.array([fit.chi_square(each) for each in weights])
        rows = fit.model.at(self._columns(self._terms))
        means = rows @ fit.coefficients
        terms = self._described(fit, weights, chi_squares if has_error else None)
        is_judged = has_error and self._metric.role == "oec" and 0 in self._cells
        return section.Response(
            name,
            {layout.name(term): each for term, each in zip(self._terms, terms, strict=True)},
            mean=float(means[self._cells].mean()),
            cell_means=tuple(float(each) if at in self._cells else None for at, each in enumerate(means)),
            noise=self._noise if has_error else None,
            omitted=tuple(layout.name(each) for each in layout.terms if each not in self._terms),
            best=self._best(fit, rows, weights, chi_squares, barred) if is_judged else None,
        )

    def _columns(self, terms: Sequence[Term]) -> Array:
        return np.hstack([self._layout.columns(each) for each in terms])

    def _fit(self) -> Fit:
        model, count = Model.of(self._observed, self._columns(self._terms)), len(self._terms)
        if self._noise == "units" or model.spare >= _FEWEST_SPARE:
            return model.fit()
        is_two_level = all(len(each) == 2 for each in self._layout.levels)
        if is_two_level and count >= FEWEST_FOR_LENTH:
            self._noise, self._yardstick = "lenth", Lenth(self._yardstick.alpha, count)
            standardised = model.coefficients / np.sqrt(np.diag(model.unscaled))
            return model.fit(float(pseudo_error(standardised[-count:])) ** 2)
        if not (model.spare or is_two_level) and (highest := len(self._terms[-1])) > 1:
            self._terms = [each for each in self._terms if len(each) < highest]
            model = Model.of(self._observed, self._columns(self._terms))
        return model.fit()

    def _weights(self, fit: Fit) -> list[Array]:
        """Each term's contrasts."""
        ends = np.cumsum([self._observed.block.max() + 1, *(len(self._layout.contrasts(each)) for each in self._terms)])
        return np.split(np.eye(len(fit.coefficients)), ends)[1:-1]

    def _described(self, fit: Fit, weights: Sequence[Array], chi_squares: Array | None) -> list[section.Term]:
        odds, found = self._log_odds(), []
        p = adjusted = [None] * len(weights)
        if chi_squares is not None:
            tests = zip(chi_squares, weights, strict=True)
            tails = [self._yardstick.p(size, len(own), fit.freedom(own).min()) for size, own in tests]
            raw = np.nan_to_num(tails, nan=1.0)
            p, adjusted = raw.tolist(), self._adjusted(raw).tolist()
        for term, own, own_p, own_adjusted in zip(self._terms, weights, p, adjusted, strict=True):
            effects, errors = own @ fit.coefficients, fit.se(own)
            reaches = self._yardstick.critical(fit.freedom(own)) * errors
            figures = zip(
                self._layout.contrasts(term), effects.tolist(), errors.tolist(), reaches.tolist(), strict=True
            )
            contrasts = [
                section.Contrast(levels, effect, se or None, (effect - reach, effect + reach) if se else None)
                for levels, effect, se, reach in figures
            ]
            if odds and len(term) == 1:
                places = own.argmax(1)
                contrasts = [
                    replace(each, log_odds_ratio=float(odds[0][at]), log_odds_se=float(odds[1][at]))
                    for each, at in zip(contrasts, places, strict=True)
                ]
            last, factors = contrasts[-1], tuple(self._layout.factors[each] for each in term)
            significant = own_adjusted is not None and own_adjusted <= self._yardstick.alpha
            found.append(
                section.Term(
                    self._metric.name, factors, last.effect, last.se, last.interval, own_p, own_adjusted, significant,
                    self._layout.aliases[term], tuple(contrasts),
                )
            )  # fmt: skip
        return found

    def _adjusted(self, p: Array) -> Array:
        correct = partial(self._yardstick.adjusted, correction=self._plan.method.correction)
        mains = len(self._layout.factors)
        if len(p) == mains:
            return correct(p)
        return np.minimum(np.append(correct(p[:mains]) / MAINS_SHARE, correct(p[mains:]) / (1 - MAINS_SHARE)), 1)

    def _log_odds(self) -> tuple[Array, Array] | None:
        """Its coefficients are in the same places as the whole model's."""
        observed = self._observed
        if observed.rates is None:
            return None
        model = Model.of(observed, self._columns([each for each in self._terms if len(each) == 1]))
        return log_odds(model.matrix, observed.count, observed.rates)

    def _best(
        self, fit: Fit, rows: Array, weights: Sequence[Array], chi_squares: Array, barred: Collection[str]
    ) -> section.Best:
        sizes, orders = np.array([len(each) for each in weights]), np.array([len(each) for each in self._terms])
        kept = np.repeat(selection.credence(chi_squares, sizes, orders > 1), sizes)
        expected = rows @ (fit.coefficients * np.concatenate([np.ones(rows.shape[1] - len(kept)), kept]))
        sign = self._metric.sign
        cell = max(
            (at for at in self._cells if self._plan.variants[at] not in barred), key=lambda at: sign * expected[at]
        )
        if cell == 0:
            return section.Best(self._plan.variants[0], 0.0, 0.0, None, None)
        gap = rows[[cell]] - rows[[0]]
        difference = float(gap[0] @ fit.coefficients)
        reach = float((self._yardstick.critical(fit.freedom(gap), len(self._cells) - 1) * fit.se(gap))[0])
        gain = float(np.clip(expected[cell] - expected[0], difference - reach, difference + reach))
        lift = gain / float(expected[0]) if expected[0] > 2 * fit.se(rows[:1])[0] else None
        return section.Best(self._plan.variants[cell], difference, gain, lift, (difference - reach, difference + reach))
