"""`twyman analyze` for several experiments."""

import json as json_text
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from twyman.api.many import Reports, analyze_all
from twyman.cli import console
from twyman.errors import InputError

_FOR_A_SPEC = ("as_of", "history", "memory_limit", "spill_folder")


def analysed(
    spec: object, keys: Sequence[str] | None, options: Mapping[str, Any], html: Path | None, **switches: Any
) -> Reports:
    for name in (name for name, value in options.items() if value not in (None, False) and name not in _FOR_A_SPEC):
        raise InputError(f"--{name.replace('_', '-')} does not go with several experiments, whose plans are in a spec.")
    if html and (html.suffix.lower() in (".html", ".htm") or html.is_file()):
        raise InputError(f"--html: each experiment gets a page, so name a folder in place of {html}.")
    with console.progress() as step:
        return analyze_all(
            spec, keys or None, progress=step, **switches, **{name: options[name] for name in _FOR_A_SPEC}
        )


def deliver(
    reports: Reports,
    table: tuple[str | None, str | None],
    *,
    json: bool,
    html: Path | None,
    results: Path | None,
    sql: bool,
) -> None:
    """`table` is the name and the connection of the results table. Bad input decides the exit status before a block."""
    _show(reports, json=json, sql=sql)
    for key, message in reports.errors.items():
        console.complain(f"{key} was not analysed. {message}")
    for path, write in [(html, reports.write_html), (results, reports.write_results)]:
        if path and reports:
            write(path)
            console.say(f"Wrote {path}")
    name, to = table
    if name and reports:
        for report in reports.values():
            report.write_table(name, to)
        console.say(f"Wrote the table {name}")
    if reports.errors:
        raise typer.Exit(console.BAD_INPUT)
    if any(report.blocked for report in reports.values()):
        raise typer.Exit(console.BLOCKED)


def _show(reports: Reports, *, json: bool, sql: bool) -> None:
    statements = [statement for report in reports.values() for statement in report.sql]
    if json:
        print(json_text.dumps(reports.to_dict() | ({"sql": statements} if sql else {}), allow_nan=False))
    elif sql:
        print(*(f"{statement};" for statement in statements), sep="\n\n")
    else:
        from twyman.render.display import printable

        for report in reports.values():
            console.show(report)
        console.heading("Verdicts")
        print(*map(printable, repr(reports).split("\n")), sep="\n")
