"""`twyman init` and `twyman schema`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console
from twyman.cli.options import Dates, Decimal, Encoding, Sheet


def init(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The exposure log and event logs: files, globs or folders.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the spec.")] = Path("twyman.yaml"),
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Write a first, commented spec from the files' columns."""
    from twyman.api.init import write_spec

    given: dict[str, Any] = {"encoding": encoding, "sheet": sheet, "decimal": decimal, "dates": dates}
    with console.progress() as step:
        advice = write_spec(files, out, {key: value for key, value in given.items() if value}, step)
    console.say(advice)


def schema() -> None:
    """Print the JSON Schema of twyman.yaml, for editors."""
    from twyman.spec.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
