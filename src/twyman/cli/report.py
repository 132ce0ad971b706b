"""`twyman report`."""

from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.analyze import deliver
from twyman.cli.options import Text, option
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Reason, Remote, Secret, Url


def report(
    experiment: Experiment,
    run: Annotated[int | None, option("N", "An earlier run. Default: the latest.")] = None,
    as_of: Annotated[Text, option("TIME", "Use only data from before this time.")] = None,
    json: Json = False,
    html: Annotated[Path | None, option("FILE", "Write the report as one HTML page.")] = None,
    results: Annotated[Path | None, option("FILE", "Write the results as .csv, .parquet or .arrow.")] = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Show blocked or blind results. This is recorded.")] = False,
    reason: Reason = "",
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Give the scorecard and the verdict of an experiment on a server, over every event so far."""
    from twyman.api.report import Report
    from twyman.render.table import check_results_path
    from twyman.service.packing import unpack

    if results:
        check_results_path(results)
    with console.progress() as step:
        step("Waiting for the server's analysis")
        query = {"run": run, "as_of": as_of, "reveal": reveal, "reason": reason}
        packed = Remote(url, key).download("experiments", experiment, "report", format="msgpack", **query)
    deliver(Report.of(unpack(packed), sql=(), read_files=frozenset()), json=json, html=html, results=results)
