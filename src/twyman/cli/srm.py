"""`twyman srm`."""

import json as json_text
from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.options import Text, option


def srm(
    counts: Annotated[list[str], typer.Argument(metavar="COUNT...", help="The number of units in each variant.")],
    weights: Annotated[Text, option("90,10", "The planned split, in the same order. Default: equal.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Test whether the variants hold the shares of the units that were planned."""
    from twyman.analysis.split import judge
    from twyman.render.document import SCHEMA, plain
    from twyman.render.split import to_text

    split = judge(counts, weights)
    print(json_text.dumps({"schema": SCHEMA, **plain(split)}, indent=2) if json else to_text(split))
    if split.mismatch:
        raise typer.Exit(console.BLOCKED)
