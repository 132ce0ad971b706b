"""`twyman salt`."""

from typing import Annotated, Any

import typer

from twyman.cli import console, printing
from twyman.cli.options import Decimal, Encoding, Many, Sheet, Text, option


def salt(
    data: Annotated[Text, typer.Argument(metavar="[FILE]", help="A spec or a table. Default: twyman.yaml.")] = None,
    experiment: Annotated[Text, option("KEY", "Spec: which experiment, when there are several.")] = None,
    as_of: Annotated[Text, option("TIME", "Spec: use the week before this time.")] = None,
    salts: Annotated[int, option("N", "How many salts to try. Default: 1,000.")] = 1000,
    seed: Annotated[int | None, option("N", "The same seed tries the same salts. Default: new ones.")] = None,
    unit: Annotated[Text, option("COL", "Table: the id that will be hashed. Default: user_id.")] = None,
    metrics: Annotated[Many, option("A,B/C", "Table: up to five metrics. Default: its columns of numbers.")] = None,
    weights: Annotated[Many, option("A=90,B=10", "Table: the variants, in their order. Default: two halves.")] = None,
    control: Annotated[Text, option("NAME", "Table: the variant that the others are compared with.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    engine: Annotated[str, option("URL", "Where the queries run. Default: duckdb.")] = "duckdb",
    json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Find a salt that splits last week's units evenly, and show the balance before and after."""
    from twyman.api.salt import salt as search
    from twyman.api.specs import SPEC_NAME

    options: dict[str, Any] = {
        "experiment": experiment, "as_of": as_of, "unit": unit, "control": control, "encoding": encoding,
        "sheet": sheet, "decimal": decimal,
    }  # fmt: skip
    options |= {name: ",".join(given) for name, given in {"metrics": metrics, "weights": weights}.items() if given}
    with console.progress() as step:
        found = search(data or SPEC_NAME, salts=salts, seed=seed, engine=engine, progress=step, **options)
    if json:
        print(found.to_json())
    else:
        for line in found.to_text().splitlines():
            printing.line(line)
