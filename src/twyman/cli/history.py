"""`twyman history`."""

from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.options import Dates, Decimal, Encoding, Many, Sheet, Text, option


def history(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="JSON reports or summaries: files, globs or folders.")
    ],
    long_term: Annotated[Text, option("METRIC", "The metric that a good OEC should agree with.")] = None,
    oec: Annotated[Many, option("A,B", "Summaries: the metrics that decide a win.")] = None,
    control: Annotated[Text, option("NAME", "Summaries: the variant that the others are compared with.")] = None,
    goals: Annotated[Many, option("A=decrease", "Summaries: which direction is better.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
    json: Annotated[bool, typer.Option("--json", help="Print the review as JSON.")] = False,
) -> None:
    """Learn from past experiments: how often ideas win, what they added up to, and which metrics to trust."""
    from twyman import api
    from twyman.render.history import to_text

    with console.progress() as step:
        review = api.history(
            paths,
            long_term=long_term,
            oec=",".join(oec) if oec else None,
            control=control,
            goals=",".join(goals) if goals else None,
            progress=step,
            encoding=encoding,
            sheet=sheet,
            decimal=decimal,
            dates=dates,
        )
    print(review.to_json() if json else to_text(review, encoding=console.encoding()).rstrip("\n"))
