"""The commands for what a server keeps about an experiment: its notes, timeline, scorecard and looks."""

from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import printing
from twyman.cli.options import option
from twyman.cli.printing import when
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Reason, Remote, Revision, Secret, Url
from twyman.cli.status import show
from twyman.wording import days, listed


def note(
    experiment: Experiment,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to record.")],
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Add a note to an experiment's timeline."""
    added = Remote(url, key).post("experiments", experiment, "notes", text=text)
    printing.as_json(added) if json else printing.line(f"Noted at {when(added['time'])}.")


def timeline(
    experiment: Experiment,
    limit: Annotated[int, option("N", "How many of the latest events. Default: 200.")] = 200,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Show an experiment's gates, ramp steps, alerts, notes and decisions."""
    events = Remote(url, key).get("experiments", experiment, "timeline", limit=limit)
    if json:
        printing.as_json(events)
    else:
        rows = [(when(each["time"]), each["kind"], _action(each), each["actor"], each["text"]) for each in events]
        printing.columns([("TIME", "KIND", "ACTION", "ACTOR", "TEXT"), *rows])


def _action(event: dict[str, Any]) -> str:
    return f"decide {event['detail']['choice']}" if event["action"] == "decide" else str(event["action"])


def refresh(experiment: Experiment, json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """Have the server compute and store a full scorecard next, without waiting for it."""
    show(Remote(url, key).post("experiments", experiment, "refresh"), json)


def looks(experiment: Experiment, json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """Show an experiment's stored official looks, and their revisions."""
    found = Remote(url, key).get("experiments", experiment, "looks")
    if json:
        printing.as_json(found)
        return
    rows = [
        (
            days(each["day"]),
            each["variant"],
            each["metric"],
            f"{each['units']:,}",
            *(None if each[name] is None else f"{each[name]:+.2f}" for name in ("z", "win_at", "harm_at")),
        )
        for each in sorted(found["looks"], key=lambda each: each["day"])
    ]
    if rows:
        printing.columns([("DAY", "VARIANT", "METRIC", "UNITS", "Z", "WINS AT", "LOSES AT"), *rows])
    else:
        printing.line("There is no official look to show. The first is at day 7; blind or blocked ones are withheld.")
    for each in found["revisions"]:
        printing.line(f"Revision {each['number']}, at {when(each['time'])}, follows {each['cause']}.")
        for change in each["changes"]:
            printing.line(f"    {change}")


def correct(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The metric or the source.")],
    spec: Annotated[Path, typer.Argument(metavar="[SPEC]", help="With its right definition.")] = Path("twyman.yaml"),
    ended: Annotated[list[str] | None, option("KEY", "Also correct this ended experiment. May be repeated.")] = None,
    reason: Reason = "",
    revision: Revision = None,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Correct a metric or a source that running experiments have frozen. It needs --reason."""
    done = Remote(url, key).post("correct", name=name, **sent(spec), ended=ended, reason=reason, revision=revision)
    if json:
        printing.as_json(done)
        return
    printing.line(f"Correct {done['subject']}")
    for line in done["lines"]:
        printing.line(f"    {line}")
    if done["experiments"]:
        printing.line(f"It now decides {listed(done['experiments'])}. A look that it changes gets a new revision.")


def sent(spec: Path) -> dict[str, str]:
    """A spec as a server takes it."""
    from twyman.spec.document import parse
    from twyman.spec.load import read_bytes

    raw = read_bytes(spec)
    parse(raw, str(spec))  # so that the text can be decoded
    text = raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    return {"text": text, "label": str(spec), "folder": str(spec.absolute().parent)}
