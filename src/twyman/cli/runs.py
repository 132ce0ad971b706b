"""The commands that change what a server serves."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from twyman.cli import printing
from twyman.cli.options import Text
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Reason, Remote, Revision, Secret, Url
from twyman.cli.status import show


def share(
    experiment: Experiment,
    share: Annotated[str, typer.Argument(metavar="SHARE", help="Of its traffic, such as 50%.")],
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Raise a running experiment's share. No enrolled unit moves."""
    show(Remote(url, key).post("experiments", experiment, "share", share=share, reason=reason, revision=revision), json)


def _plain(action: str, about: str) -> Callable[..., None]:
    def command(
        experiment: Experiment,
        reason: Reason = "",
        revision: Revision = None,
        json: Json = False,
        url: Url = DEFAULT_URL,
        key: Secret = None,
    ) -> None:
        show(Remote(url, key).post("experiments", experiment, action, reason=reason, revision=revision), json)

    command.__name__, command.__doc__ = action, about
    return command


pause = _plain("pause", "Give everyone the control for now. The run keeps its split.")
resume = _plain("resume", "End a pause, and lift any hold on the ramp.")
stop = _plain("stop", "End an experiment, and give everyone the control.")
replicate = _plain("replicate", "End the run, and begin an independent rerun with the same plan and a new split.")


def ship(
    experiment: Experiment,
    variant: Annotated[Text, typer.Argument(metavar="[VARIANT]", help="Default: the only treatment.")] = None,
    override: Annotated[
        bool, typer.Option("--override", help="Ship what was aborted or is not certified. Give --reason.")
    ] = False,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """End an experiment, and roll its winner out to every targeted unit."""
    body = {"variant": variant, "override": override, "reason": reason, "revision": revision}
    show(Remote(url, key).post("experiments", experiment, "ship", **body), json)


def flag(
    name: Annotated[str, typer.Argument(metavar="FLAG", help="The flag's key.")],
    position: Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")],
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Switch a feature flag off, so that everyone gets its default, or back on."""
    found = Remote(url, key).post("flags", name, "switch", on=position == "on", reason=reason, revision=revision)
    if json:
        printing.as_json(found)
    else:
        printing.line(f"{name} is {'on: its rules apply' if found['on'] else 'off: everyone gets its default'}.")
