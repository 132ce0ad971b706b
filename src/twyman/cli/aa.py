"""`twyman aa`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console
from twyman.cli.options import Dates, Decimal, Encoding, Many, Sheet, Text, option


def aa(
    data: Annotated[Text, typer.Argument(metavar="[FILE]", help="A spec or a table. Default: twyman.yaml.")] = None,
    experiment: Annotated[Text, option("KEY", "Spec: which experiment, when there are several.")] = None,
    as_of: Annotated[Text, option("TIME", "Spec: use only data from before this time.")] = None,
    runs: Annotated[int, option("N", "How many random splits, from 100 to 10,000. Default: 1,000.")] = 1000,
    seed: Annotated[int, option("N", "Another seed gives other splits. Default: 0.")] = 0,
    metrics: Annotated[Many, option("A,B/C", "Table: the metrics. B/C is a ratio of two columns.")] = None,
    variant: Annotated[Text, option("COL", "Table: the column of the variant.")] = None,
    control: Annotated[Text, option("NAME", "Table: the variant that the others are compared with.")] = None,
    unit: Annotated[Text, option("COL", "Table: the unit's id. A unit's rows are added up.")] = None,
    cluster: Annotated[Text, option("COL", "Table: what was randomised, when the rows are finer.")] = None,
    covariates: Annotated[Many, option("A,B", "Table: columns known before exposure, to reduce the noise.")] = None,
    weights: Annotated[Many, option("A=90,B=10", "Table: the split to try. Default: equal.")] = None,
    goals: Annotated[Many, option("A=decrease", "Table: which direction is better.")] = None,
    alpha: Annotated[Text, option("0.05", "Table: the false-positive rate to expect.")] = None,
    empty: Annotated[Text, option("zero|skip", "Table: what an empty cell of a metric means.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Dates = None,
    engine: Annotated[str, option("URL", "Where the queries run. Default: duckdb.")] = "duckdb",
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    html: Annotated[Path | None, option("FILE", "Write the report as one HTML page.")] = None,
) -> None:
    """Split your own units at random many times, to see whether each metric's p-values can be trusted."""
    from twyman import api
    from twyman.api.specs import SPEC_NAME
    from twyman.render.aa import to_text

    lists = {"metrics": metrics, "covariates": covariates, "weights": weights, "goals": goals}
    options: dict[str, Any] = {
        "experiment": experiment, "as_of": as_of, "variant": variant, "control": control, "unit": unit,
        "cluster": cluster, "alpha": alpha, "empty": empty, "encoding": encoding, "sheet": sheet, "decimal": decimal,
        "dates": dates,
    }  # fmt: skip
    options |= {name: ",".join(given) for name, given in lists.items() if given}
    with console.progress() as step:
        report = api.aa(data or SPEC_NAME, runs=runs, seed=seed, engine=engine, progress=step, **options)
    if html:
        report.write_html(html)
        console.say(f"Wrote {html}")
    print(report.to_json() if json else to_text(report, encoding=console.encoding()))
