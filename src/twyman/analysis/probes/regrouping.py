"""Metrics summarised by groups of units that the scorecard does not show."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from twyman.analysis.probes.lab import Lab
from twyman.checks.effects import UnitMoments
from twyman.query import regrouping, sql
from twyman.query.cells import Dimension, Layout
from twyman.query.formula import Formula
from twyman.query.units import UNITS


def numbered(name: str, size: int) -> Dimension:
    """A dimension whose values are only numbers."""
    return Dimension(name, name, tuple(map(str, range(size))), has_other=False, has_missing=False)


def summarise(
    lab: Lab, metrics: Iterable[str], combinations: Mapping[Layout, sql.Expr], *joins: exp.Join
) -> dict[str, list[UnitMoments]]:
    """For each metric, its moments by each dimension of these layouts. They all share one pass over the events."""
    formulas = {name: each for name in metrics if isinstance(each := lab.compiled[name], Formula)}
    if not formulas:
        return {}
    lab.job.engine.stage(UNITS, regrouping.regrouped(lab.enrolment, combinations, *joins))
    ends = itertools.accumulate((size for layout in combinations for size in layout.sizes), initial=1)
    spans = [range(*each) for each in itertools.pairwise(ends)]
    found = lab.summarise(formulas, tuple(combinations))
    return {name: [sliced(found[name], span) for span in spans] for name in formulas}


def sliced(own: UnitMoments, slices: range) -> UnitMoments:
    raw, capped = own.raw.take(slices, 3), own.capped.take(slices, 3)
    return replace(own, raw=raw, capped=capped, nonzero=own.nonzero[..., slices], touched=own.touched[..., slices])
