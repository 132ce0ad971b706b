"""`twyman simulate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console
from twyman.errors import InputError


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the logs, the spec and the truth.")],
    lift: Annotated[str, typer.Option(metavar="2%", help="The treatment's true effect on orders.")] = "0%",
    units: Annotated[int, typer.Option(metavar="N", help="How many users.")] = 50_000,
    days: Annotated[int, typer.Option(metavar="N", help="How long the experiment runs.")] = 14,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same logs.")] = 0,
    fault: Annotated[str | None, typer.Option(metavar="NAME", help="Plant a fault: srm.")] = None,
) -> None:
    """Write the logs of an imaginary shop's experiment, whose truth is known."""
    from twyman.simulate import Scenario, write
    from twyman.spec.values import parse_lift

    try:
        size = parse_lift(lift)
    except ValueError as error:
        raise InputError(f"--lift: {error}.") from None
    with console.progress() as step:
        step(f"Simulating {units:,} users")
        spec = write(Scenario(units=units, lift=size, seed=seed, days=days, fault=fault), folder)
    console.say(f"Wrote the logs to {folder}. Next: twyman analyze {shlex.quote(str(spec))}")
