"""What every command declares its options with."""

from typing import Annotated, Any

import typer

Text = str | None
Many = list[str] | None  # given once with commas, or several times


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


# A message about an ambiguous file names these, so every command that is given such a file takes them.
Encoding = Annotated[Text, option("NAME", "The encoding of a text file, such as cp1252. Default: utf-8.")]
Sheet = Annotated[Text, option("NAME", "The sheet of a workbook that has several.")]
Decimal = Annotated[Text, option(".|,", "The decimal mark, where 1,234 could be read two ways.")]
Dates = Annotated[Text, option("dmy|mdy", "The order, where 01/02/2026 could be read two ways.")]
