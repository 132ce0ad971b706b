"""`twyman design clusters` and `twyman design network`."""

from collections.abc import Callable
from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.design.output import Engine, Json, Key, Out, Table, deliver, source
from twyman.cli.options import Decimal, Encoding, Sheet, Text, option


def _command(name: str, summary: str) -> Callable[..., None]:
    def command(
        file: Annotated[Text, typer.Argument(metavar="[TABLE]", help="A row for each cluster, to draw from.")] = None,
        by: Annotated[Text, option("NAME", "The attribute, and the table's column, that names a cluster.")] = None,
        strata: Annotated[str, option("A,B", "Table: the columns to balance. Default: those of numbers.")] = "",
        graph: Annotated[Text, option("FILE", "Make the clusters from these edges, two ids a row.")] = None,
        ends: Annotated[str, option("A,B", "Graph: the two columns of ids. Default: the first two.")] = "",
        parts: Annotated[int | None, option("N", "Graph: how many clusters. Default: one for 100 units.")] = None,
        variants: Annotated[str, option("A,B", "The control first, perhaps as A=75,B=25.")] = "control,treatment",
        seed: Annotated[int | None, option("N", "Repeats a draw. Default: a new one.")] = None,
        encoding: Encoding = None,
        sheet: Sheet = None,
        decimal: Decimal = None,
        table: Table = None,
        engine: Engine = "duckdb",
        key: Key = None,
        out: Out = None,
        json: Json = False,
    ) -> None:
        from twyman.api.designs.clusters import clusters

        with console.progress() as step:
            step("Drawing the clusters")
            proposal = clusters(
                source(file, table), by=by, strata=strata, graph=graph, ends=ends, parts=parts, variants=variants,
                seed=seed, key=key, network=name == "network", engine=engine,
                encoding=encoding, sheet=sheet, decimal=decimal,
            )  # fmt: skip
        deliver(proposal, out, json)

    command.__name__, command.__doc__ = name, summary
    return command


COMMANDS: tuple[Callable[..., None], ...] = (
    _command("clusters", "Randomise whole clusters of units: by a key, or by partitioning a graph."),
    _command("network", "Test whether units affect each other: half of the clusters whole, and half by unit."),
)
