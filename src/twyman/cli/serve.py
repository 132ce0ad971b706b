"""`twyman serve`, and the commands that look after its data."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console, printing
from twyman.cli.options import Text, option
from twyman.cli.remote import DEFAULT_URL, Json, Reason, Remote, Secret, Url
from twyman.errors import InputError

Folder = Annotated[Path, option("DIR", "The data folder.", "--dir")]
Database = Annotated[
    Text,
    typer.Option("--database", envvar="TWYMAN_DATABASE", metavar="URL", help="PostgreSQL, in place of SQLite in DIR."),
]
Log = Annotated[
    Text,
    typer.Option(
        "--log", envvar="TWYMAN_LOG", metavar="PLACE", help="With --database: a folder or s3://BUCKET/PATH for events."
    ),
]


def serve(
    folder: Folder,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8080,
    database: Database = None,
    log: Log = None,
    allow_folder: Annotated[list[Path] | None, option("DIR", "Specs may read logs here. May be repeated.")] = None,
    retention: Annotated[Text, option("180d", "Remove events that are older. Default: keep them.")] = None,
    reports: Annotated[
        int, typer.Option("--reports", metavar="N", min=1, max=16, help="How many to compute at once.")
    ] = 1,
) -> None:
    """Run the server, which assigns units, collects events and reports on experiments."""
    import logging
    from datetime import timedelta

    from twyman.server.run import bound, run
    from twyman.service import keys
    from twyman.service.installation import opened
    from twyman.spec.values import parse_duration

    try:
        kept = None if retention is None else parse_duration(retention)
    except ValueError as error:
        raise InputError(f"--retention: {error}.") from None
    if kept is not None and kept < timedelta(days=1):
        raise InputError(
            f"--retention {retention} is under a day, and would remove events as they come. Write it like 180d."
        )
    if not host:
        raise InputError("--host is empty. Write 127.0.0.1 for this machine alone, or 0.0.0.0 for others too.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("twyman").setLevel(logging.INFO)
    with (
        opened(
            folder, database=database, log_location=log, allow=allow_folder or (), retention=kept, reports=reports
        ) as installation,
        bound(host, port) as listener,
    ):
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        greeting = [f"Serving {folder} at {address}", f"The API is described at {address}/docs"]
        if not keys.listing(installation.platform, None):
            where = f"--dir {shlex.quote(str(folder))}{' --database URL' if database else ''}"
            greeting.append(f"There is no key yet. Make one: twyman keys create {where} --scope admin")
        run(installation, listener, ready=lambda: console.say("\n".join(greeting)))
    console.say("Stopped.")


def backup(
    target: Annotated[Path, typer.Argument(metavar="TO", help="A new folder.")],
    folder: Folder,
    database: Database = None,
    log: Log = None,
) -> None:
    """Copy a data folder. Its server may be running."""
    from twyman.store.backup import back_up
    from twyman.store.folder import DataFolder

    data = DataFolder.existing(folder)
    known = data.last_served_with()
    log = log or (known and known[1])
    if known and not database:
        database = known[0]
        console.say(f"The server uses {database.partition('?')[0]}. If that needs a password, set TWYMAN_DATABASE.")
    if not database:
        data.require_own_database()
    back_up(data, target, database=database, location=log)
    console.say(f"Wrote {target}")
    if not data.is_on_sqlite:
        console.say("It holds only the events. Back PostgreSQL up with pg_dump.")
    elif database:
        console.say(f"It holds the installation on SQLite that is in {folder}, and none of PostgreSQL's tables.")


def restore(source: Annotated[Path, typer.Argument(metavar="FROM", help="A backup.")], folder: Folder) -> None:
    """Make a new data folder from a backup."""
    from twyman.store import backup

    backup.restore(source, folder)
    console.say(f"Restored to {folder}. What was stopped, revoked or erased since the backup must be so again.")


def move(
    folder: Folder,
    to: Annotated[Path, option("DIR", "A new data folder, for the first server on PostgreSQL.")],
    database: Database = None,
    log: Log = None,
) -> None:
    """Move an installation from SQLite to PostgreSQL, whole. Stop its server first."""
    from twyman.store import moving
    from twyman.store.folder import DataFolder
    from twyman.wording import counted

    if not database:
        raise InputError("Name the PostgreSQL to move to: give --database, or set TWYMAN_DATABASE.")
    with console.progress() as step:
        moved = moving.move(DataFolder.existing(folder), to, database, log, step)
    rows, options = counted(sum(moved.rows.values()), "row"), f" --log {shlex.quote(log)}" if log else ""
    console.say(
        f"Moved {rows} of {len(moved.rows)} tables and {counted(moved.events, 'event')} to {moved.database}, "
        "and compared them with the originals.\n"
        f"Serve it with: twyman serve --dir {shlex.quote(str(to))} --database URL{options}\n"
        f"{folder} is as it was, and now refuses to be served. No erasure reaches it, so delete it in time."
    )


def erase(
    unit: Annotated[str, typer.Argument(metavar="UNIT", help="The unit's id.")],
    reason: Reason = "",
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Remove one unit's exposures and events from a server, for good."""
    erased = Remote(url, key).post("erase", unit=unit, reason=reason)
    if json:
        printing.as_json(erased)
    else:
        rows = ", ".join(f"{kind} {count:,}" for kind, count in erased.items() if count)
        printing.line(f"Rows erased: {rows}." if rows else "This environment has no rows of that unit.")
