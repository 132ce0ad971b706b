"""`twyman status`, `twyman list` and `twyman audit`."""

from typing import Annotated, Any

import typer

from twyman.cli import printing
from twyman.cli.analyze import Text, option
from twyman.cli.printing import when
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Remote, Secret, Url
from twyman.wording import days, setting


def status(experiment: Experiment, json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """Show an experiment's state, share and runs."""
    show(Remote(url, key).get("experiments", experiment), json)


def show(found: dict[str, Any], json: bool) -> None:
    if json:
        printing.as_json(found)
        return
    printing.line(f"{found['key']} in {found['environment']}: {_state(found)}")
    variants = [
        f"{name} {setting(weight / sum(found['variants'].values()))}" for name, weight in found["variants"].items()
    ]
    facts = [
        ("Variants", ", ".join(variants)),
        ("Layer", found["layer"]),
        ("Traffic", _traffic(found)),
        ("Run", found["run"]),
        ("Started", when(found["start"])),
        ("Ended", when(found["end"])),
        ("Plan", found["planned_days"] and f"{days(found['planned_days'])} days"),
        *((f"Run {each['run']}", f"{when(each['start'])} to {when(each['end'])}") for each in found["earlier_runs"]),
        ("Revision", found["revision"]),
    ]
    printing.columns((f"  {name}", value) for name, value in facts if value)
    for note in found["notes"]:
        printing.line(note)


def list_all(json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """List a server's experiments and flags."""
    remote = Remote(url, key)
    found = {section: remote.get(section) for section in ("experiments", "flags")}
    rows = [
        (each["key"], "experiment", _state(each), _traffic(each), when(each["start"])) for each in found["experiments"]
    ]
    rows += [(each["key"], "flag", "on" if each["on"] else "off", None, None) for each in found["flags"]]
    if json:
        printing.as_json(found)
    elif rows:
        printing.columns([("KEY", "KIND", "STATE", "TRAFFIC", "STARTED"), *rows])
    else:
        printing.line("There are no experiments or flags yet. Define some with `twyman apply`.")


def audit(
    subject: Annotated[Text, typer.Argument(metavar="[SUBJECT]", help="Such as experiments.new-checkout.")] = None,
    limit: Annotated[int, option("N", "How many entries. Default: 100.")] = 100,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Show who changed what on a server, when and why, the newest first."""
    entries = Remote(url, key).get("audit", subject=subject, limit=limit)
    if json:
        printing.as_json(entries)
    else:
        rows = [
            (when(each["time"]), *(each[name] for name in ("actor", "action", "subject", "reason"))) for each in entries
        ]
        printing.columns([("TIME", "ACTOR", "ACTION", "SUBJECT", "REASON"), *rows])


def _state(found: dict[str, Any]) -> str:
    return (
        f"shipped {found['winner']}" if found["winner"] else "warming up" if found["warm_up"] else str(found["state"])
    )


def _traffic(found: dict[str, Any]) -> str | None:
    if found["share"] is None:
        return None
    return setting(found["share"]) + (f" of its {setting(found['traffic'])}" if found["traffic"] < 1 else "")
