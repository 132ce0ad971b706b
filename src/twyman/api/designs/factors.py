"""Factorials, their fractions and response surfaces. Every cell is written out, so none moves with an upgrade."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Unpack, cast, get_args

from twyman.api.designs.factor_costs import Sizing, costs
from twyman.api.designs.factor_input import Factors, levels_of, ranges_of, values_of
from twyman.api.designs.proposal import Proposal
from twyman.designs import factor_power, matrices
from twyman.errors import InputError, suggest
from twyman.render.designs import structure
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.designs.crossing import as_experiment
from twyman.spec.designs.factors import level_text
from twyman.spec.experiment import MAX_VARIANTS
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.quadratic import surface_flaw
from twyman.wording import listed

USUAL_RESOLUTION = 4
CENTRE_WEIGHT = 3  # every curve is measured against the centre

_MOST_SURFACE_FACTORS = 7
_WHOLE_FROM = 20  # a range of whole numbers this wide stays whole, as a count of items must


def factorial(
    factors: Factors, *, key: str | None = None, oec: str | None = None, **sizing: Unpack[Sizing]
) -> Proposal:
    """Every combination of the levels. The first of each is the control's."""
    levels = levels_of(factors)
    _refuse_past_limit(math.prod(map(len, levels.values())), "Use fewer levels, or `twyman design fractional`.")
    return _of_levels(key or "factorial", list(levels), list(product(*levels.values())), oec, sizing)


def fractional(
    factors: Factors,
    *,
    runs: int | None = None,
    resolution: int | None = None,
    key: str | None = None,
    oec: str | None = None,
    **sizing: Unpack[Sizing],
) -> Proposal:
    """A regular fraction of two-level factors, which holds the control."""
    levels = levels_of(factors)
    if wide := [name for name, own in levels.items() if len(own) > 2]:
        raise InputError(
            f"A fraction takes two levels of a factor, and {listed(wide)} has more. Use `design factorial`."
        )
    if len(levels) < 3:
        raise InputError("A fraction needs three factors or more. Use `twyman design factorial`.")
    if runs is not None and resolution is not None:
        raise InputError("--runs and --resolution each decide the other. Keep one of them.")
    if runs is None:
        wanted = USUAL_RESOLUTION if resolution is None else resolution
        if not matrices.LOWEST_RESOLUTION <= wanted <= 7:
            raise InputError(
                f"--resolution: use 3 to 7, not {wanted}. Under 3, main effects are mixed up with each other."
            )
        matrix = matrices.fraction(len(levels), wanted)
    else:
        matrix = matrices.fraction_of_size(len(levels), runs)
    _refuse_past_limit(len(matrix), "Use a lower --resolution, or fewer factors.")
    cells = [[own[place] for own, place in zip(levels.values(), row, strict=True)] for row in sorted(matrix.tolist())]
    return _of_levels(key or "fractional", list(levels), cells, oec, sizing)


def surface(
    factors: Factors,
    *,
    box_behnken: bool = False,
    axial: str | None = None,
    control: str | Sequence[float] | None = None,
    key: str | None = None,
    oec: str | None = None,
    **sizing: Unpack[Sizing],
) -> Proposal:
    """A central composite or a Box-Behnken design. `control` holds today's settings, if they are not the centre."""
    ranges, choices = ranges_of(factors), get_args(matrices.Axial)
    if len(ranges) > _MOST_SURFACE_FACTORS:
        raise InputError(
            f"A surface takes up to {_MOST_SURFACE_FACTORS} factors. Find the few that matter with a fraction."
        )
    if axial and (box_behnken or axial not in choices):
        raise InputError(
            f"--axial places a central composite's axial points, and not as '{axial}'. {suggest(axial, choices)}"
        )
    placing = cast(matrices.Axial, axial or "inscribed")
    matrix = matrices.box_behnken(len(ranges)) if box_behnken else matrices.central_composite(len(ranges), placing)
    cells = [tuple(map(_setting, row, ranges.values())) for row in matrix.tolist()]
    today = cells[0] if control is None else _control(control, len(ranges))
    weights = {today: 1} | dict.fromkeys(cells, 1) | {cells[0]: CENTRE_WEIGHT}
    experiment = as_experiment("surface", list(ranges), list(weights))
    experiment["variants"] = dict(zip(experiment["variants"], weights.values(), strict=True))
    layout = _layout(list(ranges), list(weights))
    if flaw := surface_flaw(layout):
        raise InputError(f"These ranges cannot be used: {flaw}")

    name = "A Box-Behnken design" if box_behnken else f"A central composite design, {placing},"
    sentences = [f"{name} of {len(weights)} cells. The centre has {CENTRE_WEIGHT} times the units of another cell."]
    sentences += ["The control is the centre. If today's settings are others, give them with --control."] * (
        not control
    )
    shown = Exhibit("Design", "What it tests.", sentences, [_settings(layout)])
    cost, figures = costs(factor_power.of_surface(layout, list(weights.values())), sizing)
    return Proposal(
        key or "surface", _asked(experiment, oec, sizing), [shown, cost], {"cells": len(weights), "power": figures}
    )


def _of_levels(
    key: str, factors: Sequence[str], cells: Sequence[Sequence[object]], oec: str | None, sizing: Sizing
) -> Proposal:
    layout = _layout(factors, cells)
    aliases = {layout.name(term): list(layout.aliases[term]) for term in layout.terms if layout.aliases[term]}
    sentence = structure.sentence(
        [len(each) for each in layout.levels], len(cells), layout.resolution, layout.aliases[()]
    )
    rows = [[name, structure.aliases_text(own)] for name, own in aliases.items() if name.count(":") <= 1]
    grids = [_settings(layout)]
    grids += [Grid("Aliases", ["term", "mixed up with"], rows, 2, "Each row is one finding.")] if rows else []
    cost, power = costs(factor_power.of_factorial(layout), sizing)
    figures = {
        "cells": len(cells),
        "resolution": layout.resolution,
        "defining_relation": list(layout.aliases[()]),
        "aliases": aliases,
        "power": power,
    }
    experiment = _asked(as_experiment("factorial", factors, cells), oec, sizing)
    return Proposal(key, experiment, [Exhibit("Design", "What it can tell apart.", [sentence], grids), cost], figures)


def _settings(layout: Layout) -> Grid:
    rows = [[factor, ", ".join(own)] for factor, own in zip(layout.factors, layout.levels, strict=True)]
    return Grid("Settings", ["factor", "values"], rows, 2)


def _layout(factors: Sequence[str], cells: Sequence[Sequence[object]]) -> Layout:
    return Layout.of(factors, [[level_text(each) for each in cell] for cell in cells])


def _asked(experiment: dict[str, Any], oec: str | None, sizing: Sizing) -> dict[str, Any]:
    asked = {"oec": oec and [name.strip() for name in oec.split(",")], "mde": sizing.get("mde")}
    return experiment | {name: value for name, value in asked.items() if value}


def _refuse_past_limit(cells: int, cure: str) -> None:
    if cells > MAX_VARIANTS:
        raise InputError(f"That takes {cells:,} cells, and the limit is {MAX_VARIANTS}. {cure}")


def _setting(coded: float, ends: tuple[float, float]) -> float:
    low, high = ends
    value = (low + high) / 2 + coded * (high - low) / 2
    if isinstance(low, int) and isinstance(high, int) and high - low >= _WHOLE_FROM:
        return round(value)
    return float(f"{value:.12g}") if coded in (-1, 0, 1) else round(value, 2 - math.floor(math.log10(high - low)))


def _control(given: str | Sequence[float], factors: int) -> tuple[float, ...]:
    values = values_of(given, ",") if isinstance(given, str) else given
    numbers = [each for each in values if isinstance(each, int | float) and not isinstance(each, bool)]
    if not len(numbers) == len(values) == factors:
        raise InputError(f"--control: give today's {factors} settings as numbers, in the factors' order, with commas.")
    return tuple(numbers)
