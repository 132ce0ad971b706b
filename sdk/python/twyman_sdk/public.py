"""The configuration for browsers, which anyone can read.

A list of ids cannot be sent, not even hashed, since ids are easy to guess. Without its list a rule would enrol the
wrong units. So an entry that needs one is marked `server_only`, and a browser gives its default. Overrides are
only left out: a tester is then enrolled like anyone else, and the analysis removes them.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from twyman_sdk.conditions import TEXT_OPERATORS
from twyman_sdk.hashing import HASH_VERSION
from twyman_sdk.privacy import holds_address, is_personal

_ID_LIKE = re.compile(r"\d{6}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}|[0-9a-fA-F]{16}|(\d{1,3}\.){3}\d")
_LONGEST_PUBLIC_LIST = 300  # above the number of countries
# Listed, so that what a newer server adds for its own SDKs does not reach a page through this one.
_FIELDS = frozenset({
    "hash", "state", "unit", "holdouts", "salt", "version", "control", "variants", "winner", "targeting", "layer",
    "traffic", "requests", "sticky", "warm_up", "segments", "default", "rules", "groups",
})  # fmt: skip
_MARKUP = {ord(each): f"\\u{ord(each):04x}" for each in "<>&"}


class Script(str):
    """HTML, which Jinja and Django write as it is."""

    def __html__(self) -> str:
        return self


def as_script(config: Mapping[str, Any] | None) -> Script:
    """The element from which the JavaScript SDK starts. No text in it can end it, or open a comment."""
    text = json.dumps(config and redacted(config), separators=(",", ":"), allow_nan=False).translate(_MARKUP)
    return Script(f'<script type="application/json" id="twyman-config">{text}</script>')


def redacted(config: Mapping[str, Any]) -> dict[str, Any]:
    experiments = {key: entry for key, entry in config["experiments"].items() if entry["state"] != "draft"}
    private = secrets(config)
    return {
        **_only(config, ("format", "environment", "private_attributes")),
        "experiments": {key: _experiment(entry, key in private) for key, entry in experiments.items()},
        "flags": {
            key: _withheld(entry, "default") if key in private else _only(entry, _FIELDS)
            for key, entry in config["flags"].items()
        },
    }


def secrets(config: Mapping[str, Any]) -> dict[str, str]:
    """For each entry of a full configuration that a browser cannot evaluate, the cause."""
    entries = {**config["experiments"], **config["flags"]}
    private = set(map(str, config.get("private_attributes", ())))
    own = {key: cause for key, entry in entries.items() if (cause := next(_causes(entry, private), None))}
    held = {
        key: f"it is under the holdout {holdout}"
        for key, entry in entries.items()
        for holdout in entry.get("holdouts", ())
        if holdout in own and entry["state"] in ("running", "shipped", "enabled")
    }
    return held | own


def _causes(entry: Mapping[str, Any], private: Collection[str]) -> Iterator[str]:
    for rule in entry.get("rules", [entry]):
        for condition in rule.get("targeting", ()):
            if _names_people(condition, private):
                yield f"its rule on {condition['attribute']} names people"
    if "assigned" in (groups := entry.get("groups", {})):
        # Regions are as public as a rule on them would be. Clusters are often customers, whatever they are called.
        names = [str(name) for each in groups["assigned"].values() for name in each]
        as_rule = {"attribute": groups["by"], "operator": "in", "value": names}
        if not groups.get("paired") or _names_people(as_rule, private):
            yield f"its lists of {groups['by']} may name customers"


def _names_people(condition: Mapping[str, Any], private: Collection[str]) -> bool:
    if (attribute := str(condition["attribute"])) in private or is_personal(attribute):
        return True
    texts = condition["value"] if condition["operator"] in TEXT_OPERATORS else []
    return len(texts) > _LONGEST_PUBLIC_LIST or any(holds_address(text) or _ID_LIKE.search(text) for text in texts)


def _experiment(entry: Mapping[str, Any], is_private: bool) -> dict[str, Any]:
    shown = _withheld(entry, "version", "control") if is_private else _only(entry, _FIELDS)
    if shown["state"] == "running":
        return shown
    served = (shown["control"], shown.get("winner"))
    return shown | {
        "variants": [_only(each, ("name", "params")) for each in entry["variants"] if each["name"] in served]
    }


def _withheld(entry: Mapping[str, Any], *kept: str) -> dict[str, Any]:
    return {"state": "server_only", "hash": HASH_VERSION} | _only(entry, kept)


def _only(entry: Mapping[str, Any], kept: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name in kept}
