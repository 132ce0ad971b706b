"""The order in which a feature flag decides. A flag enrols nobody."""

from collections.abc import Mapping
from typing import Any

from twyman_sdk.assignment import REASONS, Assignment, Attributes
from twyman_sdk.conditions import Targeting
from twyman_sdk.entry import Entry, bucket_count, typed
from twyman_sdk.events import Expose
from twyman_sdk.hashing import BUCKETS, bucketer
from twyman_sdk.sticky import StickyStore


class Flag(Entry):
    def __init__(self, key: str, entry: Mapping[str, Any]) -> None:
        self._read_common(entry)
        self._state = entry["state"]
        self._fallbacks = {reason: Assignment(key, "off", reason, _value=entry["default"]) for reason in REASONS}
        if self._state == "enabled":
            self._bucket = bucketer(typed(entry["salt"], str))
            self._rules = [
                (
                    Targeting(rule["targeting"]),
                    bucket_count(rule["share"]),
                    Assignment(key, typed(rule["variant"], str), "rule", _value=rule["value"]),
                )
                for rule in typed(entry["rules"], list)
            ]
        elif self._state not in ("disabled", "server_only"):
            raise ValueError(f"the state {self._state!r} is unknown")

    def fallback(self, reason: str) -> Assignment:
        return self._fallbacks[reason]

    def evaluate(
        self, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment:
        if self._state != "enabled":
            return self._fallbacks[self._state]
        unit, reason = self.unit_of(user, attributes), "not_targeted"
        for targeting, share, answer in self._rules:
            if targeting.unmet(user, attributes):
                continue
            if share == BUCKETS or (unit is not None and self._bucket(unit) < share):
                return (answer.variant != "off" and self._held_back(user, attributes, sticky, expose)) or answer
            reason = "no_unit" if unit is None else "traffic"
        return self._fallbacks[reason]
