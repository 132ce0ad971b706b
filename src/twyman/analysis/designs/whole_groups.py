"""Metrics of units that are each a whole region, or a whole market for a block of time."""

from dataclasses import replace

from twyman.analysis.logs import Logs
from twyman.checks.census import Census
from twyman.checks.roster import members
from twyman.query.formula import CapRule, Formula, Term


def spare_from_caps(logs: Logs, census: Census) -> None:
    """Where that is so, an automatic cap would level the largest markets, which are no outliers."""
    if members(census).sum() == census.counts.sum():
        logs.compiled |= {name: _uncapped(each) for name, each in logs.compiled.items() if isinstance(each, Formula)}


def _uncapped(formula: Formula) -> Formula:
    def declared(cap: CapRule) -> CapRule:
        return "none" if cap == "auto" else cap

    def side(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(replace(each, cap=declared(each.cap)) for each in terms)

    return replace(
        formula, numerator=side(formula.numerator), denominator=side(formula.denominator), cap=declared(formula.cap)
    )
