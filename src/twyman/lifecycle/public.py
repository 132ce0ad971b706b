"""The configuration for browsers, which anyone can read.

A list of ids cannot be sent, not even hashed, since ids are easy to guess. Without its list a rule would enrol the
wrong units. So an entry that needs one is marked `server_only`, and a browser gives its default.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from twyman_sdk.conditions import TEXT_OPERATORS
from twyman_sdk.privacy import holds_address, is_personal

_ID_LIKE = re.compile(r"\d{6}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}|[0-9a-fA-F]{16}|(\d{1,3}\.){3}\d")
_LONGEST_PUBLIC_LIST = 300  # above the number of countries


def redacted(config: Mapping[str, Any]) -> dict[str, Any]:
    experiments = {key: entry for key, entry in config["experiments"].items() if entry["state"] != "draft"}
    private = secrets(config)
    return {
        **config,
        "experiments": {key: _experiment(entry, key in private) for key, entry in experiments.items()},
        "flags": {
            key: _withheld(entry, "default") if key in private else entry for key, entry in config["flags"].items()
        },
    }


def secrets(config: Mapping[str, Any]) -> dict[str, str]:
    """For each entry of a full configuration that a browser cannot evaluate, the cause."""
    entries = {**config["experiments"], **config["flags"]}
    private = set(config["private_attributes"])
    own = {key: cause for key, entry in entries.items() if (cause := next(_causes(entry, private), None))}
    held = {
        key: f"it is under the holdout {holdout}"
        for key, entry in entries.items()
        for holdout in entry.get("holdouts", ())
        if holdout in own and entry["state"] in ("running", "shipped", "enabled")
    }
    return held | own


def _causes(entry: Mapping[str, Any], private: Collection[str]) -> Iterator[str]:
    can_enrol = entry["state"] == "running" or (entry["state"] == "shipped" and "holdouts" in entry)
    if can_enrol and "overrides" in entry:
        yield "it has overrides"
    for rule in entry.get("rules", [entry]):
        for condition in rule.get("targeting", ()):
            if _names_people(condition, private):
                yield f"its rule on {condition['attribute']} names people"


def _names_people(condition: Mapping[str, Any], private: Collection[str]) -> bool:
    if condition["attribute"] in private or is_personal(condition["attribute"]):
        return True
    texts = condition["value"] if condition["operator"] in TEXT_OPERATORS else []
    return len(texts) > _LONGEST_PUBLIC_LIST or any(holds_address(text) or _ID_LIKE.search(text) for text in texts)


def _experiment(entry: Mapping[str, Any], is_private: bool) -> dict[str, Any]:
    shown = _withheld(entry, "version", "control") if is_private else _without(entry, "overrides")
    if shown["state"] == "running":
        return shown
    served = (shown["control"], shown.get("winner"))
    return shown | {"variants": [_without(each, "end") for each in entry["variants"] if each["name"] in served]}


def _withheld(entry: Mapping[str, Any], *kept: str) -> dict[str, Any]:
    return {"state": "server_only"} | {name: entry[name] for name in ("hash", *kept)}


def _without(entry: Mapping[str, Any], dropped: str) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name != dropped}
