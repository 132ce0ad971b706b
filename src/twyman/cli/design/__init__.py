"""`twyman design`."""

import typer

from twyman.cli.design import bandit, clusters, factors, regions

design = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Design an experiment with several factors, a bandit or groups."
)
for command in (*factors.COMMANDS, *bandit.COMMANDS, *clusters.COMMANDS, *regions.COMMANDS):
    design.command()(command)
