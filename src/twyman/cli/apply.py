"""`twyman apply`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import printing
from twyman.cli.records import sent
from twyman.cli.remote import DEFAULT_URL, Json, Reason, Remote, Revision, Secret, Url
from twyman.wording import counted, listed


def apply(
    spec: Annotated[Path, typer.Argument(metavar="[SPEC]", help="The twyman.yaml.")] = Path("twyman.yaml"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the definitions that the file leaves out.")] = False,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Send a spec's experiments, flags and metrics to a server, and show what changed."""
    applied = Remote(url, key).post(
        "apply", **sent(spec), prune=prune, dry_run=dry_run, revision=revision, reason=reason
    )
    (printing.as_json if json else _show)(applied)


def _show(applied: dict[str, Any]) -> None:
    for change in applied["changes"]:
        printing.line(f"{change['action'].capitalize()} {change['subject']}")
        for line in change["lines"]:
            printing.line(f"    {line}")
    count, place = (
        counted(len(applied["changes"]), "change"),
        f"{applied['environment']} is at revision {applied['revision']}",
    )
    if not applied["changes"]:
        printing.line(f"No changes: {place}.")
    else:
        printing.line(f"Dry run: {count} not applied; {place}." if applied["dry_run"] else f"Applied {count}: {place}.")
    if applied["kept"]:
        printing.line(f"Kept, though not in this file: {listed(applied['kept'])}. --prune removes them.")
    for note in applied["notes"]:
        printing.line(note)
