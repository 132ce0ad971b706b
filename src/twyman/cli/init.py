"""`twyman init` and `twyman schema`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console
from twyman.cli.analyze import Text, option


def init(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The exposure log and the event logs.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the spec.")] = Path("twyman.yaml"),
    encoding: Annotated[Text, option("NAME", "The text encoding. Default: utf-8.")] = None,
    sheet: Annotated[Text, option("NAME", "The sheet of a workbook.")] = None,
    dates: Annotated[Text, option("dmy|mdy", "The order of day and month, where it is ambiguous.")] = None,
) -> None:
    """Write a first, commented spec from the files' columns."""
    from twyman.api.init import write_spec

    given: dict[str, Any] = {"encoding": encoding, "sheet": sheet, "dates": dates}
    with console.progress() as step:
        write_spec(files, out, {key: value for key, value in given.items() if value}, step)
    console.say(f"Wrote {out}. Check its weights and name its OEC. Next: twyman analyze {shlex.quote(str(out))}")


def schema() -> None:
    """Print the JSON Schema of twyman.yaml, for editors."""
    from twyman.spec.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
