"""`twyman decide`."""

from typing import Annotated, Literal

import typer

from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Remote, Revision, Secret, Url
from twyman.cli.status import show

Choice = Literal["ship", "drop", "iterate", "continue"]


def decide(
    experiment: Experiment,
    choice: Annotated[Choice, typer.Argument(metavar="ship|drop|iterate|continue")],
    learned: Annotated[str, typer.Argument(metavar="LEARNED", help="What the experiment taught.")],
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Record what was decided and learned. Nothing that is served changes."""
    body = {"choice": choice, "learned": learned, "revision": revision}
    show(Remote(url, key).post("experiments", experiment, "decide", **body), json)
