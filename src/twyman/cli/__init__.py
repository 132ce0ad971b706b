"""The `twyman` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import sys
from collections.abc import Callable

import typer

from twyman.cli import health, launch, runs
from twyman.cli.aa import aa
from twyman.cli.analyze import analyze
from twyman.cli.apply import apply
from twyman.cli.config import config
from twyman.cli.console import BAD_INPUT, complain
from twyman.cli.demo import demo
from twyman.cli.design import design
from twyman.cli.explain import explain
from twyman.cli.history import history
from twyman.cli.init import init, schema
from twyman.cli.keys import keys
from twyman.cli.people import people
from twyman.cli.plan import plan
from twyman.cli.report import report
from twyman.cli.serve import backup, erase, move, restore, serve
from twyman.cli.simulate import simulate
from twyman.cli.srm import srm
from twyman.cli.status import audit, list_all, status
from twyman.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (analyze, plan, srm, aa, history, init, demo, simulate, schema, config):
    app.command()(command)
_ON_A_SERVER: tuple[Callable[..., None], ...] = (
    serve,
    apply,
    *launch.COMMANDS,
    *runs.COMMANDS,
    status,
    report,
    explain,
    audit,
    *health.COMMANDS,
)
for server_command in _ON_A_SERVER:
    app.command()(server_command)
app.command("list")(list_all)
app.add_typer(design, name="design")
app.add_typer(keys, name="keys")
app.add_typer(people, name="people")
for upkeep_command in (erase, backup, restore, move):
    app.command()(upkeep_command)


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
    try:
        app(prog_name="twyman")
    except InputError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
