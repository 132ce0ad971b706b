"""`twyman init` and `twyman schema`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console
from twyman.cli.options import Text, option


def init(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The exposure log and event logs: files, globs or folders.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the spec.")] = Path("twyman.yaml"),
    encoding: Annotated[Text, option("NAME", "The text encoding. Default: utf-8.")] = None,
    sheet: Annotated[Text, option("NAME", "The sheet of a workbook.")] = None,
    decimal: Annotated[Text, option(".|,", "The decimal mark, where it is ambiguous.")] = None,
    dates: Annotated[Text, option("dmy|mdy", "The order of day and month, where it is ambiguous.")] = None,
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
