"""What one unit gets, and why. Nothing is logged."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twyman.api.sdk_config import sdk_config
from twyman.errors import InputError, suggest
from twyman.service import documents
from twyman.spec.load import read_bytes
from twyman_sdk.rules import Rules


@dataclass(frozen=True)
class Explanation:
    key: str
    variant: str | None
    value: Any
    params: dict[str, Any]
    enrolled: bool
    reason: str
    why: str


def offline_rules(path: Path, *, public: bool) -> Rules:
    """As `twyman config` serves the file: every experiment at full traffic."""
    return Rules(sdk_config(documents.read(read_bytes(path), str(path)), public=public)[0])


def explain(rules: Rules, unit: str, attributes: Mapping[str, Any], only: str | None = None) -> list[Explanation]:
    if only is not None and only not in rules.entries:
        raise InputError(f"There is no experiment or flag '{only}'. {suggest(only, rules.keys)}")
    found = [rules.evaluate(key, unit, attributes) for key in ([only] if only else rules.keys)]
    return [
        Explanation(
            each.key,
            each.variant,
            each.value,
            each.params,
            each.enrolled,
            each.reason,
            rules.explain(each.key, unit, attributes),
        )
        for each in found
    ]
