"""`twyman design pairs` and `twyman design switchback`."""

from collections.abc import Callable
from typing import Annotated

import typer

from twyman.cli.design.output import Engine, Json, Key, Out, Table, deliver, source
from twyman.cli.options import Dates, Decimal, Encoding, Sheet, Text, option
from twyman.errors import InputError


def pairs(
    file: Annotated[Text, typer.Argument(metavar="[FILE]", help="Past values, by region and date.")] = None,
    region: Annotated[Text, option("COL", "The column of the region, which is also the SDKs' attribute.")] = None,
    date: Annotated[Text, option("COL", "The column of the date.")] = None,
    value: Annotated[Text, option("COL", "The column to match on, such as sales.")] = None,
    duration: Annotated[str, option("TIME", "How long the test will run. Default: 4w.")] = "4w",
    start: Annotated[Text, option("TIME", "When it starts. Default: tomorrow.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Makes the coins repeatable.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
    table: Table = None,
    engine: Engine = "duckdb",
    key: Key = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Match regions into pairs on their past values, and toss a coin for each pair."""
    from twyman.api.designs.pairs import pairs as design

    if not (data := source(file, table)):
        raise InputError("Name the regions' past values: a file, or a --table of --engine.")
    spelling = {"encoding": encoding, "sheet": sheet, "decimal": decimal, "dates": dates}
    proposal = design(
        data, region=region, date=date, value=value, duration=duration, start=start, seed=seed, key=key, engine=engine,
        **spelling,
    )  # fmt: skip
    deliver(proposal, out, json)


def switchback(
    block: Annotated[str, option("TIME", "How long everyone keeps one variant. Default: 2h.")] = "2h",
    washout: Annotated[
        Text, option("TIME", "The start of each block that is not analysed. Default: an eighth.")
    ] = None,
    duration: Annotated[str, option("TIME", "How long the test will run. Default: 14d.")] = "14d",
    by: Annotated[Text, option("NAME", "An attribute, such as city, whose values switch independently.")] = None,
    values: Annotated[Text, option("A,B", "The values of --by to write the schedule for.")] = None,
    start: Annotated[Text, option("TIME", "When the first block starts. Default: the next midnight in UTC.")] = None,
    salt: Annotated[Text, option("TEXT", "The salt of the draw, such as a server's. Default: a new one.")] = None,
    key: Key = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Cut time into blocks, and draw a variant for each."""
    from twyman.api.designs.switchback import switchback as design

    listed = [name for each in (values or "").split(",") if (name := each.strip())]
    proposal = design(
        block=block, washout=washout, duration=duration, by=by, values=listed, start=start, salt=salt, key=key
    )
    deliver(proposal, out, json)


COMMANDS: tuple[Callable[..., None], ...] = (pairs, switchback)
