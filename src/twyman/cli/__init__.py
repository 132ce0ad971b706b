"""The `twyman` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import os
import sys

import typer

from twyman.cli.commands import SETTINGS, Commands
from twyman.cli.console import BAD_INPUT, complain
from twyman.errors import InputError

app = typer.Typer(cls=Commands, no_args_is_help=True, **SETTINGS)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("twyman"))
        raise typer.Exit


@app.callback()
def _twyman(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Print the version."),
) -> None:
    """Trustworthy A/B tests. Try `twyman demo`, then `twyman analyze results.csv`.

    Exit status: 0 done, 2 bad input, 3 a trust check blocks the result.
    """


def main() -> None:
    gc.set_threshold(100_000)  # imports and SQL trees make many objects and little garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads sleep, and leave the cores to the engine
    try:
        app(prog_name="twyman")
    except InputError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    finally:
        gc.freeze()  # the interpreter's exit then skips its search for garbage
