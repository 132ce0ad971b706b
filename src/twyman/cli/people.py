"""`twyman people`: the way back in for whoever can read the server's data folder."""

from typing import Annotated

import typer

from twyman.cli import console, printing
from twyman.cli.keys import local_actor, platform_at
from twyman.cli.remote import DEFAULT_URL, Reason
from twyman.cli.serve import Database, Folder

people = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List a server's people, and recover access.")


@people.command("list")
def list_people(folder: Folder, database: Database = None) -> None:
    """List those who may sign in to the web app."""
    from twyman.service.people import listing

    with platform_at(folder, database) as platform:
        rows = [(each.email, each.name, each.role, "yes" if each.signed_in_at else "no") for each in listing(platform)]
    printing.columns([("ADDRESS", "NAME", "ROLE", "JOINED"), *rows])


@people.command()
def recover(
    email: Annotated[str, typer.Argument(metavar="ADDRESS", help="The person's e-mail address.")],
    folder: Folder,
    admin: Annotated[bool, typer.Option("--admin", help="Make them an admin too, even if they are new.")] = False,
    reason: Reason = "",
    database: Database = None,
) -> None:
    """Print a one-time link at which a person chooses a new password. The server may be running."""
    from twyman.service import operator, people

    by, email = local_actor("").name, people.address(email)
    with platform_at(folder, database) as platform:
        url = operator.load(folder).url
        if admin and all(each.email != email for each in people.listing(platform)):
            token = people.invite(platform, by, email, "admin")
        else:
            if admin:
                people.set_role(platform, by, email, "admin", reason)
            token = people.new_link(platform, by, email, reason)
    print(people.link_to(url or DEFAULT_URL, token))
    console.say(f"It works once, within {people.LINK_LIFETIME.days} days. Correct its host if the server has another.")
