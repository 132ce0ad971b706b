"""The commands that lead up to a start."""

from collections.abc import Callable
from typing import Annotated

from twyman.cli.analyze import Text, option
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Reason, Remote, Revision, Secret, Url
from twyman.cli.status import show

FirstShare = Annotated[Text, option("10%", "Begin with this share of its traffic, in place of the ramp's first step.")]


def start(
    experiment: Experiment,
    share: FirstShare = None,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Freeze an experiment's plan, and begin to enrol units."""
    show(Remote(url, key).post("experiments", experiment, "start", share=share, reason=reason, revision=revision), json)


def restart(
    experiment: Experiment,
    share: FirstShare = None,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Run an experiment afresh, with a new split and today's definitions."""
    show(
        Remote(url, key).post("experiments", experiment, "restart", share=share, reason=reason, revision=revision), json
    )


COMMANDS: tuple[Callable[..., None], ...] = (start, restart)
