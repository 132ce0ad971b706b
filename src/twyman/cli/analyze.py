"""`twyman analyze`."""

import json as json_text
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console
from twyman.errors import InputError


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def _table(metavar: str, text: str) -> Any:
    return option(metavar, f"Table: {text}")


Text = str | None
Many = list[str] | None  # given once with commas, or several times


def analyze(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]", help="A table (file, quoted glob or folder) or a spec. Default: twyman.yaml."),
    ] = None,
    oec: Annotated[Many, _table("A,B", "the metrics that decide whether to ship.")] = None,
    guardrails: Annotated[Many, _table("A=2%,B", "metrics that must not be harmed, with the harm tolerated.")] = None,
    metrics: Annotated[Many, _table("A,B/C", "other metrics. B/C is a ratio of two columns.")] = None,
    variant: Annotated[Text, _table("COL", "the column of the variant.")] = None,
    control: Annotated[Text, _table("NAME", "the variant that the others are compared with.")] = None,
    unit: Annotated[Text, _table("COL", "the unit's id. A unit's rows are added up.")] = None,
    cluster: Annotated[Text, _table("COL", "what was randomised, when the rows are finer.")] = None,
    segments: Annotated[Many, _table("A,B", "columns to break the results down by.")] = None,
    covariates: Annotated[Many, _table("A,B", "columns known before exposure, to reduce the noise.")] = None,
    weights: Annotated[Many, _table("A=90,B=10", "the planned split. Default: equal.")] = None,
    goals: Annotated[Many, _table("A=decrease", "which direction is better.")] = None,
    mde: Annotated[Text, _table("2%", "the smallest lift that is worth finding.")] = None,
    alpha: Annotated[Text, _table("0.05", "the false-positive rate.")] = None,
    sides: Annotated[int | None, _table("1|2", "one-sided or two-sided tests. Default: 2.")] = None,
    correction: Annotated[Text, _table("NAME", "holm (the default) or bonferroni, for decision metrics.")] = None,
    ship_p: Annotated[Text, _table("0.01", "a win with a larger p-value is borderline.")] = None,
    empty: Annotated[Text, _table("zero|skip", "what an empty cell of a metric means.")] = None,
    encoding: Annotated[Text, _table("NAME", "the text encoding. Default: utf-8.")] = None,
    sheet: Annotated[Text, _table("NAME", "the sheet of a workbook.")] = None,
    decimal: Annotated[Text, _table(".|,", "the decimal mark, where it is ambiguous.")] = None,
    dates: Annotated[Text, _table("dmy|mdy", "the order of day and month, where it is ambiguous.")] = None,
    experiment: Annotated[Text, option("KEY", "Spec: which experiment, when there are several.")] = None,
    as_of: Annotated[Text, option("TIME", "Spec: use only data from before this time.")] = None,
    engine: Annotated[str, option("URL", "Where the queries run. Default: duckdb.")] = "duckdb",
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    html: Annotated[Path | None, option("FILE", "Write the report as one HTML page.")] = None,
    results: Annotated[Path | None, option("FILE", "Write the results as .csv, .parquet or .arrow.")] = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Show results that a trust check withholds.")] = False,
    sql: Annotated[bool, typer.Option("--sql", help="Print the queries that ran, in place of the scorecard.")] = False,
) -> None:
    """Give a scorecard and a verdict for a table of units, or for the logs that a spec describes."""
    from twyman import api
    from twyman.api.analysis import SPEC_NAME
    from twyman.render.table import check_results_path

    if data and len(data) > 1:
        raise InputError(
            f"Name one input, not {len(data)}. For a table in several files, quote the pattern, as in 'part-*.csv'. "
            "For exposure and event logs, write a spec with `twyman init`."
        )
    if results:
        check_results_path(results)
    lists = {
        "oec": oec, "guardrails": guardrails, "metrics": metrics, "segments": segments, "covariates": covariates,
        "weights": weights, "goals": goals,
    }  # fmt: skip
    options: dict[str, Any] = {
        "variant": variant, "control": control, "unit": unit, "cluster": cluster, "mde": mde, "alpha": alpha,
        "sides": sides, "correction": correction, "ship_p": ship_p, "empty": empty, "encoding": encoding,
        "sheet": sheet, "decimal": decimal, "dates": dates, "experiment": experiment, "as_of": as_of,
    }  # fmt: skip
    options |= {name: ",".join(given) for name, given in lists.items() if given}
    with console.progress() as step:
        source = data[0] if data else SPEC_NAME
        report = api.analyze(source, reveal=reveal, engine=engine, sql=sql, progress=step, **options)

    for path, write in [(html, report.write_html), (results, report.write_results)]:
        if path:
            write(path)
            console.say(f"Wrote {path}")
    if json:
        print(json_text.dumps(report.to_dict() | {"sql": report.sql}) if sql else report.to_json())
    elif sql:
        print(*(f"{statement};" for statement in report.sql), sep="\n\n")
    else:
        console.show(report)
    if report.blocked:
        raise typer.Exit(console.BLOCKED)
