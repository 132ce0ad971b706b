"""The commands that lead up to a start."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console, printing
from twyman.cli.options import Many, Text, option
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Reason, Remote, Revision, Secret, Url
from twyman.cli.status import show
from twyman.errors import InputError

FirstShare = Annotated[Text, option("10%", "Begin with this share of its traffic, in place of the ramp's first step.")]
Override = Annotated[Many, option("GATE", "Start although this gate has not passed. Give --reason.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once. The server carries on.")]

Answer = dict[str, Any]

_POLL_SECONDS = 0.5


def _starter(action: str, about: str) -> Callable[..., None]:
    def command(
        experiment: Experiment,
        share: FirstShare = None,
        override: Override = None,
        reason: Reason = "",
        detach: Detach = False,
        revision: Revision = None,
        json: Json = False,
        url: Url = DEFAULT_URL,
        key: Secret = None,
    ) -> None:
        remote, names = Remote(url, key), [name.strip() for each in override or () for name in each.split(",")]
        body = {"share": share, "override": names, "reason": reason, "revision": revision}
        _conclude(remote, remote.post("experiments", experiment, action, **body), json, follows=not detach)

    command.__name__, command.__doc__ = action, about
    return command


start = _starter("start", "Pass the gates, find a balanced split, freeze the plan and begin to enrol units.")
restart = _starter("restart", "Run an experiment afresh, with a new split and today's definitions.")


def gates(experiment: Experiment, json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """Judge an experiment's gates, without starting it."""
    remote = Remote(url, key)
    found = _followed(remote, remote.post("experiments", experiment, "gates"))
    if json:
        printing.as_json(found)
    else:
        _show_gates(found)
    if any(each["status"] == "failed" for each in found["gates"]):
        raise typer.Exit(console.BLOCKED)


def approve(
    experiment: Experiment,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Approve someone else's start of an experiment, as it is defined now."""
    remote = Remote(url, key)
    found = remote.post("experiments", experiment, "approve", reason=reason, revision=revision)
    if not json:
        printing.line(f"You approved the next start of {experiment}, until its definition changes.")
    if json or found["launch"]:
        _conclude(remote, found, json, follows=True)


def cancel(
    experiment: Experiment, reason: Reason = "", json: Json = False, url: Url = DEFAULT_URL, key: Secret = None
) -> None:
    """Withdraw a start that waits for its gates, its salt or an approval."""
    found = Remote(url, key).post("experiments", experiment, "cancel", reason=reason)
    if json:
        printing.as_json(found)
    else:
        printing.line(f"The start of {experiment} is cancelled.")


def templates(
    spec: Annotated[Path | None, typer.Argument(metavar="[SPEC]", help="List this file's, and not a server's.")] = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """List the templates, with what each brings: a spec's, a server's or, without a key, the built-in ones."""
    if key and not spec:
        found = Remote(url, key).get("templates")
    else:
        from twyman.service.templates import offers
        from twyman.spec.load import load

        document: Any = load(spec).document if spec else {}
        found = [asdict(each) for each in offers(document.get("templates") or {})]
    if json:
        printing.as_json(found)
        return
    for each in found:
        printing.line(f"{each['name']}  {each['description'] or ''}")
        printing.columns((f"  {name}", _flat(value)) for name, value in each["settings"].items() if value)
        printing.line()


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(name if each is None else f"{name} {_flat(each)}" for name, each in value.items())
    if isinstance(value, list):
        return (" > " if any(isinstance(each, dict) for each in value) else ", ").join(map(_flat, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _followed(remote: Remote, launch: Answer) -> Answer:
    with console.progress() as step:
        while launch["state"] == "working":
            step(launch["progress"] or "Waiting for the server")
            time.sleep(_POLL_SECONDS)
            known = {each["id"]: each for each in remote.get("experiments", launch["experiment"], "launches")}
            if launch["id"] not in known:
                raise InputError(f"A later request for {launch['experiment']} took the place of this one.")
            launch = known[launch["id"]]
    if launch["outcome"]:
        raise InputError(launch["outcome"])
    return launch


def _conclude(remote: Remote, found: Answer, json: bool, *, follows: bool) -> None:
    launch, key = found["launch"], found["key"]
    if launch and follows and (ended := _followed(remote, launch)) != launch:
        found = remote.get("experiments", key) | {"launch": (launch := ended)}
    if json or not launch:
        show(found, json)
        return
    _show_gates(launch)
    if launch["state"] == "started":
        _show_salt(launch)
        show(found, json)
    else:
        awaited = "it is approved" if launch["state"] == "waiting" else "its gates pass"
        printing.line(f"{key} has not started yet. It will once {awaited}; `twyman cancel {key}` withdraws that.")


def _show_gates(launch: Answer) -> None:
    printing.line(f"Gates of {launch['experiment']}")
    printing.columns(
        (f"  {each['name']}", "overridden" if each["overridden"] else each["status"], each["message"])
        for each in launch["gates"]
    )


def _show_salt(launch: Answer) -> None:
    from twyman.render.salt import lines

    for line in lines(launch["balance"]) if launch["balance"] else [f"The salt is unselected. {launch['unbalanced']}"]:
        printing.line(line)
