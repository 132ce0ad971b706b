"""What every command declares its options with."""

from typing import Any

import typer

Text = str | None
Many = list[str] | None  # given once with commas, or several times


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)
