"""`twyman config`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.options import option


def config(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="The twyman.yaml.")] = Path("twyman.yaml"),
    public: Annotated[bool, typer.Option("--public", help="The form for browsers, which names nobody.")] = False,
    ship: Annotated[list[str] | None, option("KEY=VARIANT", "Give everyone this winner. May be repeated.")] = None,
    stop: Annotated[list[str] | None, option("KEY", "Give everyone the control. May be repeated.")] = None,
    previous: Annotated[Path | None, option("FILE", "An earlier output, whose layers keep their ranges.")] = None,
) -> None:
    """Print the SDKs' JSON configuration, with every experiment at full traffic."""
    from twyman.api.sdk_config import sdk_config
    from twyman.service import documents
    from twyman.spec.load import read_bytes

    read = documents.read(read_bytes(spec), str(spec))  # as a server reads it, so `sources` may be left out
    document, notes = sdk_config(read, public=public, ship=ship or (), stop=stop or (), previous=previous)
    for note in notes:
        console.say(note)
    print(json.dumps(document, indent=2))
