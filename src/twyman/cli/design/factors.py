"""`twyman design factorial`, `fractional` and `surface`."""

from collections.abc import Callable
from typing import Annotated

import typer

from twyman.cli.design.output import Json, Key, Out, deliver
from twyman.cli.options import Text, option

Levels = Annotated[
    list[str],
    typer.Argument(
        metavar="NAME=A,B...", help="Each factor with its levels, the control's first. NAME alone is a switch."
    ),
]
Oec = Annotated[Text, option("METRIC", "The metric that decides.")]
Baseline = Annotated[Text, option("0.05", "Power: the metric's present value, a rate or a mean with --sd.")]
Sd = Annotated[Text, option("X", "Power: the standard deviation over units, for a mean.")]
Mde = Annotated[Text, option("5%", "The smallest relative lift that is worth finding.")]
Units = Annotated[Text, option("N", "Power: the size, over all cells.")]
Fixed = Annotated[bool, typer.Option("--fixed", help="Power: for one look at the end, not daily ones.")]


def factorial(
    factors: Levels, oec: Oec = None, baseline: Baseline = None, sd: Sd = None, mde: Mde = None, units: Units = None,
    fixed: Fixed = False, key: Key = None, out: Out = None, json: Json = False,
) -> None:  # fmt: skip
    """Test every combination of several factors' levels."""
    from twyman.api.designs.factors import factorial

    deliver(
        factorial(factors, key=key, oec=oec, baseline=baseline, sd=sd, mde=mde, units=units, fixed=fixed), out, json
    )


def fractional(
    factors: Levels,
    runs: Annotated[int | None, option("16", "How many cells: a power of two.")] = None,
    resolution: Annotated[int | None, option("4", "The least resolution, in the fewest cells. Default: 4.")] = None,
    oec: Oec = None, baseline: Baseline = None, sd: Sd = None, mde: Mde = None, units: Units = None,
    fixed: Fixed = False, key: Key = None, out: Out = None, json: Json = False,
) -> None:  # fmt: skip
    """Test many two-level factors in a fraction of their combinations."""
    from twyman.api.designs.factors import fractional

    proposal = fractional(
        factors, runs=runs, resolution=resolution, key=key, oec=oec, baseline=baseline, sd=sd, mde=mde, units=units,
        fixed=fixed,
    )  # fmt: skip
    deliver(proposal, out, json)


def surface(
    factors: Annotated[list[str], typer.Argument(metavar="NAME=LOW:HIGH...", help="Each factor with its range.")],
    box_behnken: Annotated[bool, typer.Option("--box-behnken", help="In place of a central composite.")] = False,
    axial: Annotated[Text, option("HOW", "inscribed (the default), faced, or circumscribed, past the ranges.")] = None,
    control: Annotated[Text, option("10,200", "Today's settings, in the factors' order. Default: the centre.")] = None,
    oec: Oec = None, baseline: Baseline = None, sd: Sd = None, mde: Mde = None, units: Units = None,
    fixed: Fixed = False, key: Key = None, out: Out = None, json: Json = False,
) -> None:  # fmt: skip
    """Look for the best settings of numeric parameters."""
    from twyman.api.designs.factors import surface

    proposal = surface(
        factors, box_behnken=box_behnken, axial=axial, control=control, key=key, oec=oec, baseline=baseline, sd=sd,
        mde=mde, units=units, fixed=fixed,
    )  # fmt: skip
    deliver(proposal, out, json)


COMMANDS: tuple[Callable[..., None], ...] = (factorial, fractional, surface)
