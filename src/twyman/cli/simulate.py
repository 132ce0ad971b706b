"""`twyman simulate`."""

import shlex
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console
from twyman.errors import InputError


def _list_faults(is_wanted: bool) -> None:
    if not is_wanted:
        return
    from twyman.render.terminal import WIDTH
    from twyman.simulate import FAULTS

    margin = max(map(len, FAULTS)) + 2
    for name, fault in FAULTS.items():
        text = f"{fault.story} Size: {fault.size_words()}."
        print(textwrap.fill(text, WIDTH, initial_indent=name.ljust(margin), subsequent_indent=" " * margin))
    raise typer.Exit


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the logs, the spec and the truth.")],
    lift: Annotated[
        str | None, typer.Option(metavar="2%", help="The true effect on orders. 0%, or the fault's own.")
    ] = None,
    units: Annotated[int | None, typer.Option(metavar="N", help="How many users. 50,000, or the fault's own.")] = None,
    days: Annotated[int, typer.Option(metavar="N", help="How long the experiment runs.")] = 14,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same logs.")] = 0,
    fault: Annotated[str | None, typer.Option(metavar="NAME", help="Plant the fault that this check finds.")] = None,
    size: Annotated[str | None, typer.Option(metavar="50%", help="Scale the fault. 100% is its usual size.")] = None,
    concurrent: Annotated[
        bool, typer.Option("--concurrent", help="Run a second experiment on the same users.")
    ] = False,
    sequential: Annotated[bool, typer.Option("--sequential", help="Plan a duration, to allow daily looks.")] = False,
    design: Annotated[
        str | None, typer.Option(metavar="NAME", help="Simulate a design beyond A/B, such as factorial or clusters.")
    ] = None,
    spillover: Annotated[
        str | None, typer.Option(metavar="50%", help="Design: how much of the lift reaches untreated neighbours.")
    ] = None,
    correlation: Annotated[
        str | None, typer.Option(metavar="0.05", help="Design: between the units of one cluster, region or block.")
    ] = None,
    graph: Annotated[Path | None, typer.Option(metavar="FILE", help="Design: the edges of a social graph.")] = None,
    faults: Annotated[
        bool, typer.Option("--faults", is_eager=True, callback=_list_faults, help="List the faults, and exit.")
    ] = False,
) -> None:
    """Write the logs of an imaginary shop's experiment, whose truth is known."""
    from twyman.simulate import FAULTS, Scenario, designs, write
    from twyman.spec.values import parse_lift, parse_share

    if design and (fault or size or concurrent or sequential):
        raise InputError("--design does not go with --fault, --size, --concurrent or --sequential. Leave those out.")
    if not design and (spillover or correlation or graph):
        raise InputError("--spillover, --correlation and --graph describe a design. Name one with --design.")
    true_lift = _parsed("--lift", parse_lift, lift)
    with console.progress() as step:
        if design:
            step(f"Simulating the design {design}")
            shares = _parsed("--spillover", parse_lift, spillover), _parsed("--correlation", parse_share, correlation)
            spec = designs.write(designs.Wish(design.lower(), days, seed, units, true_lift, *shares, graph), folder)
        else:
            scenario = Scenario.of(
                fault,
                lift=true_lift,
                size=_parsed("--size", parse_share, size),
                units=units,
                days=days,
                seed=seed,
                concurrent=concurrent,
                sequential=sequential,
            )
            step(f"Simulating {scenario.units:,} users")
            spec = write(scenario, folder)
    if fault:
        console.say(f"{FAULTS[fault].story}\nSize: {FAULTS[fault].size_words(scenario.size)}.")
    console.say(f"Wrote the logs to {folder}. Next: twyman analyze {shlex.quote(str(spec))}")


def _parsed(option: str, parse: Callable[[str], float], text: str | None) -> float | None:
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None
