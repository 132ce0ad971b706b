"""`twyman keys`: on a data folder, whether or not its server runs, or through a server with an admin key."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twyman.cli import console, printing
from twyman.cli.options import Text, option
from twyman.cli.printing import when
from twyman.cli.remote import DEFAULT_URL, Json, Reason, Remote, Secret, Url
from twyman.cli.serve import Database
from twyman.errors import InputError

if TYPE_CHECKING:
    from twyman.service.platform import Actor, Platform

keys = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make, list and revoke a server's keys.")

Folder = Annotated[Path | None, option("DIR", "The data folder. Without it, a server is asked.", "--dir")]


@keys.command()
def create(
    scope: Annotated[Literal["admin", "sdk", "browser", "ingest"], option("SCOPE", "admin, sdk, browser or ingest.")],
    name: Annotated[str, option("TEXT", "Who or what will hold it.")] = "",
    environment: Annotated[Text, option("NAME", "With --dir: its environment. Default: production.")] = None,
    reason: Reason = "",
    folder: Folder = None,
    database: Database = None,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Make a key, and print it. It works at once, and is never shown again."""
    if folder is None and environment:
        raise InputError("--environment needs --dir: through a server, a key makes keys of its own environment only.")
    if folder is None:
        printing.line(_remote(url, key).post("keys", scope=scope, name=name, reason=reason)["key"])
        return
    from twyman.service import keys

    with platform_at(folder, database, may_be_new=True) as platform:
        print(keys.create(platform, local_actor(environment or "production"), scope, name, reason)[0])


@keys.command("list")
def list_keys(
    json: Json = False, folder: Folder = None, database: Database = None, url: Url = DEFAULT_URL, key: Secret = None
) -> None:
    """List the keys, without their text."""
    if folder is None:
        found = _remote(url, key).get("keys")
    else:
        from twyman.render.document import plain
        from twyman.service import keys

        with platform_at(folder, database) as platform:
            found = plain(keys.listing(platform, None))
    if json:
        printing.as_json(found)
    else:
        rows = [
            (k["id"], k["environment"], k["scope"], k["name"], when(k["created_at"]), when(k["revoked_at"]))
            for k in found
        ]
        printing.columns([("ID", "ENVIRONMENT", "SCOPE", "NAME", "CREATED", "REVOKED"), *rows])


@keys.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID", help="The key's id, or the key itself.")],
    reason: Reason = "",
    folder: Folder = None,
    database: Database = None,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Revoke a key. It stops working at once."""
    key_id = which.split("_")[2] if which.count("_") == 3 else which
    if folder is None:
        _remote(url, key).post("keys", key_id, "revoke", reason=reason)
    else:
        from twyman.service import keys

        with platform_at(folder, database) as platform:
            keys.revoke(platform, local_actor(keys.find(platform, None, key_id).environment), key_id, reason)
    console.say(f"The key {key_id} is revoked.")


def _remote(url: str, key: str | None) -> Remote:
    if not key:
        raise InputError("Give --dir, the server's data folder. Or, to ask a server, set TWYMAN_KEY or give --key.")
    return Remote(url, key)


@contextmanager
def platform_at(path: Path, database: str | None, *, may_be_new: bool = False) -> Iterator["Platform"]:
    from twyman.service.platform import Platform
    from twyman.store.folder import DataFolder

    folder = DataFolder.made(path) if may_be_new else DataFolder.existing(path)
    with closing(folder.open_database(database)) as opened:
        yield Platform(opened)


def local_actor(environment: str) -> "Actor":
    from twyman.service.platform import Actor

    try:
        return Actor(f"{getpass.getuser()} (data folder)", environment)
    except (KeyError, OSError):  # a container's user may have no name
        return Actor("data folder", environment)
