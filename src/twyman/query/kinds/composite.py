"""A weighted sum of other metrics."""

from dataclasses import replace

from twyman.query.formula import Compiler, Formula, Term
from twyman.spec.metrics import Composite


def formula(metric: Composite, compiler: Compiler) -> Formula:
    weights: dict[Term, float] = {}
    for name, weight in metric.weights.items():
        for term in compiler.terms(name):
            plain = replace(term, weight=1.0)
            weights[plain] = weights.get(plain, 0) + weight * term.weight
    return Formula(tuple(replace(term, weight=weight) for term, weight in weights.items()))
