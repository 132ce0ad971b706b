"""`twyman explain`."""

import json as json_text
from pathlib import Path
from typing import Annotated, Any

import typer

from twyman.cli import console, printing
from twyman.cli.options import Many, Text, option
from twyman.cli.remote import DEFAULT_URL, Json, Remote, Secret, Url
from twyman.errors import InputError
from twyman.spec.literals import typed

_SPEC = Path("twyman.yaml")


def explain(
    unit: Annotated[str, typer.Argument(metavar="UNIT", help="The user's id.")],
    attributes: Annotated[Many, typer.Argument(metavar="[NAME=VALUE]...", help="Such as country=US.")] = None,
    experiment: Annotated[Text, option("KEY", "Only this experiment or flag.")] = None,
    spec: Annotated[Path | None, option("FILE", "Ask no server: answer as `twyman config FILE` would.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Answer as a browser's configuration would.")] = False,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Say which variant of each experiment and flag a unit gets, and why. No exposure is logged."""
    given = dict(map(_attribute, attributes or ()))
    if spec is None and not key and _SPEC.is_file():
        spec = _SPEC
        console.say(f"There is no key for a server, so this answers for {spec}. A server draws its own salts.")
    if spec:
        from twyman.service import explain as explaining

        rules = explaining.offline_rules(spec, public=public)
        found = [vars(each) for each in explaining.explain(rules, unit, given, experiment)]
    else:
        found = Remote(url, key).post("explain", unit=unit, attributes=given, key=experiment, public=public)
    if json:
        printing.as_json(found)
    else:
        rows = [(each["key"], _gets(each), "yes" if each["enrolled"] else "no", each["why"]) for each in found]
        printing.columns([("KEY", "GETS", "ENROLLED", "WHY"), *rows])


def _attribute(pair: str) -> tuple[str, object]:
    name, equals, text = pair.partition("=")
    if not (name and equals):
        raise InputError(
            f"'{pair}' is not an attribute. Write NAME=VALUE, such as country=US; for a file, --spec FILE."
        )
    return name, typed(text)


def _gets(found: dict[str, Any]) -> str:
    return found["value"] if isinstance(found["value"], str) else json_text.dumps(found["value"])
