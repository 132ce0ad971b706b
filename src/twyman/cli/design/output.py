"""The options and the output that every design shares."""

import json as json_text
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twyman.cli import console
from twyman.errors import InputError
from twyman.spec.location import Location

if TYPE_CHECKING:
    from twyman.api.designs.proposal import Proposal

Key = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="The experiment's key. Default: the design's name.")
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="SPEC", help="Add the experiment to this spec, which may be new.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the experiment and its figures as JSON.")]

Engine = Annotated[str, typer.Option(metavar="URL", help="Where the queries run. Default: duckdb.", show_default=False)]
Table = Annotated[str | None, typer.Option(metavar="NAME", help="Read a table of --engine in place of a file.")]


def source(file: str | None, table: str | None) -> object:
    if file and table:
        raise InputError("Name a file or a --table, and not both.")
    return Location(table, table=table) if table else file


def deliver(proposal: "Proposal", out: Path | None, json: bool) -> None:
    """Without `out`, standard output holds the YAML alone, so that it can be redirected."""
    written = proposal.write(out) if out else []
    if json:
        print(json_text.dumps(proposal.to_dict(), allow_nan=False))
    elif out:
        console.show_exhibits(proposal.exhibits)
    else:
        console.say(repr(proposal))
        print(proposal.to_yaml(), end="")
    for path in written:
        console.say(f"Wrote {path}")
    for name in () if out else proposal.tables:
        console.say(f"--out SPEC also writes {name}.")
