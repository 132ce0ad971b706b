"""`twyman analyze`."""

import json as json_text
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from twyman.cli import console
from twyman.cli.options import Many, Text, option
from twyman.errors import InputError

if TYPE_CHECKING:
    from twyman.api.report import Report


def _table(metavar: str, text: str) -> Any:
    return option(metavar, f"Table: {text}")


def _either(metavar: str, text: str) -> Any:
    return option(metavar, f"Table or summary: {text}")


def _switch(name: str, text: str) -> Any:
    return typer.Option(name, help=f"Summary: {text}")


def analyze(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]", help="A table (file, quoted glob or folder) or a spec. Default: twyman.yaml."),
    ] = None,
    summary: Annotated[Text, option("FILE", "Analyse summary statistics in place of a table or a spec.")] = None,
    table: Annotated[Text, option("NAME", "Analyse a table of --engine or --connection in place of a file.")] = None,
    connection: Annotated[Text, option("URL", "The database that --table is streamed from, through ADBC.")] = None,
    oec: Annotated[Many, _either("A,B", "the metrics that decide whether to ship.")] = None,
    guardrails: Annotated[Many, _either("A=2%,B", "metrics not to harm, with the harm tolerated.")] = None,
    metrics: Annotated[Many, _either("A,B/C", "other metrics. In a table, B/C is a ratio of two columns.")] = None,
    quality: Annotated[Many, _either("A,B", "data-quality metrics, which the treatment should not move.")] = None,
    latency: Annotated[Many, _either("A,B", "metrics of speed, where a rise is a slowdown.")] = None,
    variant: Annotated[Text, _table("COL", "the column of the variant.")] = None,
    control: Annotated[Text, _either("NAME", "the variant that the others are compared with.")] = None,
    unit: Annotated[Text, _table("COL", "the unit's id. A unit's rows are added up.")] = None,
    cluster: Annotated[Text, _table("COL", "what was randomised, when the rows are finer.")] = None,
    factors: Annotated[Many, _table("A,B", "the factors whose levels were combined, in place of --variant.")] = None,
    surface: Annotated[bool, typer.Option("--surface", help="Table: fit a quadratic over numeric factors.")] = False,
    blocks: Annotated[Text, _table("COL", "the blocks in which a design of factors was run.")] = None,
    trials: Annotated[Text, _table("COL", "how many units a row of factors stands for.")] = None,
    permute: Annotated[Many, _table("A,B", "metrics that get a permutation test too.")] = None,
    permutations: Annotated[int | None, _table("N", "how many permutations. Default: 10,000.")] = None,
    omnibus: Annotated[bool, typer.Option("--omnibus", help="Also test across all the variants at once.")] = False,
    segments: Annotated[Many, _table("A,B", "columns to break the results down by.")] = None,
    segment_pairs: Annotated[bool, typer.Option("--segment-pairs", help="Table: search pairs of segments.")] = False,
    covariates: Annotated[Many, _table("A,B", "columns known before exposure, to reduce the noise.")] = None,
    weights: Annotated[Many, _either("A=90,B=10", "the planned split. Default: equal.")] = None,
    goals: Annotated[Many, _either("A=decrease", "which direction is better.")] = None,
    mde: Annotated[Text, _either("2%", "the smallest lift that is worth finding.")] = None,
    plausible: Annotated[Text, _either("20%", "a larger move of a decision metric is not believed.")] = None,
    alpha: Annotated[Text, _either("0.05", "the false-positive rate.")] = None,
    sides: Annotated[int | None, _either("1|2", "one-sided or two-sided tests. Default: 2.")] = None,
    correction: Annotated[Text, _either("NAME", "holm (the default) or bonferroni, for decision metrics.")] = None,
    ship_p: Annotated[Text, _either("0.01", "a win with a larger p-value is borderline.")] = None,
    empty: Annotated[Text, _table("zero|skip", "what an empty cell of a metric means.")] = None,
    encoding: Annotated[Text, _either("NAME", "the text encoding. Default: utf-8.")] = None,
    sheet: Annotated[Text, _either("NAME", "the sheet of a workbook.")] = None,
    decimal: Annotated[Text, _either(".|,", "the decimal mark, where it is ambiguous.")] = None,
    dates: Annotated[Text, _either("dmy|mdy", "the order of day and month, where it is ambiguous.")] = None,
    duration: Annotated[Text, option("14d", "Summary: the planned length. Makes the analysis sequential.")] = None,
    open_ended: Annotated[bool, _switch("--open-ended", "there is no planned end. Valid on any day.")] = False,
    min_units: Annotated[int | None, option("N", "Summary: there is no win before this many units.")] = None,
    blind: Annotated[bool, _switch("--blind", "hide a treatment's effects until it has a verdict.")] = False,
    experiment: Annotated[Many, option("KEY", "Spec or summary: which experiment. For a spec, give several.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Spec: every experiment, with one read of the logs.")] = False,
    history: Annotated[Many, option("PATH", "Past reports or summaries, which shape the expected lifts.")] = None,
    as_of: Annotated[Text, option("TIME", "Spec: use only data from before this time.")] = None,
    engine: Annotated[str, option("URL", "Where the queries run. Default: duckdb.")] = "duckdb",
    memory_limit: Annotated[
        Text, option("2GB", "Past this, DuckDB spills to disk. Default: a quarter of memory, or 5GB.")
    ] = None,
    spill_folder: Annotated[Text, option("DIR", "Where it spills. Default: the temporary folder.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    html: Annotated[Path | None, option("FILE", "Write the report as one HTML page. For several, a folder.")] = None,
    results: Annotated[Path | None, option("FILE", "Write the results as .csv, .parquet or .arrow.")] = None,
    results_table: Annotated[Text, option("NAME", "Write the results to this table of a database.")] = None,
    results_to: Annotated[Text, option("NAME|URL", "That table's connection. Default: the engine.")] = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Show results that a trust check withholds.")] = False,
    sql: Annotated[bool, typer.Option("--sql", help="Print the queries that ran, in place of the scorecard.")] = False,
) -> None:
    """Give a scorecard and a verdict for a table of units, a summary, or the logs that a spec describes."""
    from twyman import api
    from twyman.api.specs import SPEC_NAME
    from twyman.render.table import check_results_path

    if data and summary is not None:
        raise InputError(f"Name one input: {data[0]}, or the summary {summary}.")
    if data and len(data) > 1:
        raise InputError(
            f"Name one input, not {len(data)}. For a table in several files, quote the pattern, as in 'part-*.csv'. "
            "For exposure and event logs, write a spec with `twyman init`."
        )
    if results:
        check_results_path(results)
    source = data[0] if data else SPEC_NAME if summary is None and table is None else summary
    if results_table or results_to:
        _check_results_table(results_table, engine if results_to is None else results_to, source, reveal)
    lists = {
        "oec": oec, "guardrails": guardrails, "metrics": metrics, "segments": segments, "covariates": covariates,
        "weights": weights, "goals": goals, "quality": quality, "latency": latency, "factors": factors,
        "permute": permute,
    }  # fmt: skip
    options: dict[str, Any] = {
        "variant": variant, "control": control, "unit": unit, "cluster": cluster, "mde": mde, "alpha": alpha,
        "sides": sides, "correction": correction, "ship_p": ship_p, "empty": empty, "encoding": encoding,
        "sheet": sheet, "decimal": decimal, "dates": dates, "as_of": as_of,
        "duration": duration, "open_ended": open_ended, "min_units": min_units, "blind": blind, "history": history,
        "summary": summary is not None, "plausible": plausible, "segment_pairs": segment_pairs, "surface": surface,
        "blocks": blocks, "trials": trials, "permutations": permutations, "omnibus": omnibus, "table": table,
        "connection": connection, "memory_limit": memory_limit, "spill_folder": spill_folder,
    }  # fmt: skip
    options |= {name: ",".join(given) for name, given in lists.items() if given}
    if every or len(experiment or ()) > 1:
        from twyman.cli import many

        if every and experiment:
            raise InputError("Give --all or --experiment, not both.")
        reports = many.analysed(source, experiment, options, html, reveal=reveal, engine=engine, sql=sql)
        many.deliver(reports, (results_table, results_to), json=json, html=html, results=results, sql=sql)
        return
    options["experiment"] = experiment[0] if experiment else None
    with console.progress() as step:
        report = api.analyze(source, reveal=reveal, engine=engine, sql=sql, progress=step, **options)
    deliver(report, (results_table, results_to), json=json, html=html, results=results, sql=sql)


def _check_results_table(table: str | None, to: str, source: object, reveal: bool) -> None:
    from twyman.api import publishing

    if not table:
        raise InputError("--results-to goes with --results-table. Name the table.")
    if reveal:
        raise InputError(publishing.REVEALED)
    publishing.require_reachable(table, to, source)


def deliver(
    report: "Report",
    table: tuple[str | None, str | None] = (None, None),
    *,
    json: bool,
    html: Path | None,
    results: Path | None,
    sql: bool = False,
) -> None:
    """`table` is the results table and its connection. It comes last, so that a refused write costs no analysis."""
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
    name, to = table
    if name:
        report.write_table(name, to)
        console.say(f"Wrote the table {name}")
    if report.blocked:
        raise typer.Exit(console.BLOCKED)
