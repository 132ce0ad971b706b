"""`twyman demo`."""

from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console


def demo(
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where to write.")] = Path("twyman-demo"),
) -> None:
    """Simulate a healthy experiment and a broken one, and show both scorecards."""
    from twyman import api
    from twyman.simulate import FAULTS, Scenario, write

    tour = {
        "healthy": ("A new cart really raises orders by 10%.", Scenario(lift=0.1, seed=2)),
        "mismatch": (f"The new cart changes nothing. {FAULTS['srm'].story}", Scenario(seed=1, fault="srm")),
    }
    pages = []
    for number, (name, (story, scenario)) in enumerate(tour.items(), 1):
        with console.progress() as step:
            step("Simulating a shop")
            report = api.analyze(write(scenario, folder / name), progress=step)
        pages.append(folder / f"{name}.html")
        report.write_html(pages[-1])
        console.heading(f"{number} of {len(tour)}. {story}")
        console.show(report)
    console.heading("Open the reports in a browser:")
    print(*(f"  {page}" for page in pages), sep="\n")
    print("\nThen try your own file: twyman analyze results.csv")
