"""The order in which an experiment decides."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping
from typing import Any

from twyman_sdk.assignment import REASONS, Assignment, Attributes
from twyman_sdk.conditions import USER, Targeting
from twyman_sdk.entry import Entry, bucket_count, typed
from twyman_sdk.events import Expose, Segments
from twyman_sdk.hashing import BUCKETS, bucketer
from twyman_sdk.sticky import StickyStore

_IDLE = ("draft", "stopped", "server_only")


class Gate:
    """Lets in the units whose bucket, under its own salt, lies in one of its ranges."""

    def __init__(self, gate: Mapping[str, Any]) -> None:
        self.salt = typed(gate["salt"], str)
        self.bucket = bucketer(self.salt)
        self.ranges = tuple((bucket_count(first), bucket_count(end)) for first, end in gate["ranges"])
        self._edges = [edge for pair in self.ranges for edge in pair]
        if self._edges != sorted(self._edges):
            raise ValueError("the ranges are out of order")

    def admits(self, unit: str) -> bool:
        return bisect_right(self._edges, self.bucket(unit)) % 2 == 1


class Experiment(Entry):
    control: str

    def __init__(self, key: str, entry: Mapping[str, Any], private: Collection[str], draw: Callable[[], float]) -> None:
        self._read_common(entry)
        self._key, self._draw = key, draw
        self.state, self.control, self._version = entry["state"], entry["control"], typed(entry["version"], int)
        self._params = {typed(each["name"], str): typed(each.get("params", {}), dict) for each in entry["variants"]}
        self._fallbacks = {reason: self._answer(self.control, reason) for reason in REASONS}
        forced = {name: self._answer(name, "override") for name in self._params}
        self._overrides = {unit: forced[name] for unit, name in entry.get("overrides", {}).items()}
        self._targeting = Targeting(entry.get("targeting", []))
        self._segments = Segments(frozenset(entry.get("segments", [])), private)
        self._winner = self._answer(entry["winner"], "shipped") if self.state == "shipped" else None
        self._idle = self._fallbacks[self.state] if self.state in _IDLE else None
        self.layer: Gate | None = None
        self._traffic: Gate | None = None
        self._serve_group: Callable[..., Assignment] | None = None  # an overridden method would cost every unit a call
        self.neighbours: tuple[Experiment, ...] = ()  # the others that run in its layer
        if self.state == "running":
            self._read_split(entry)
        elif not (self._idle or self._winner):
            raise ValueError(f"the state {self.state!r} is unknown")

    def _read_split(self, entry: Mapping[str, Any]) -> None:
        self._bucket = bucketer(typed(entry["salt"], str))
        self.run = f"{self._key}:{self._version}:{entry['salt']}"
        self._ends = [bucket_count(each["end"]) for each in entry["variants"]]
        if self._ends != sorted(self._ends) or self._ends[-1] != BUCKETS or len(self._ends) != len(self._params):
            raise ValueError("the variants do not divide the buckets")
        self.layer = Gate(entry["layer"]) if "layer" in entry else None
        self._traffic = Gate(entry["traffic"]) if "traffic" in entry else None
        self._requests = bucket_count(entry.get("requests", BUCKETS))
        self._needs_store = typed(entry.get("sticky", False), bool)
        warm_up = typed(entry.get("warm_up", False), bool)
        aborted = {each["name"] for each in entry["variants"] if each.get("aborted")}

        def enrolments(reason: str) -> list[Assignment]:
            return [
                self._fallbacks["aborted"] if name in aborted else self._answer(name, reason, True, warm_up)
                for name in self._params
            ]

        self._arms = enrolments("assigned")
        self._kept = dict(zip(self._params, enrolments("sticky"), strict=True))

    def _answer(self, variant: str, reason: str, enrolled: bool = False, warm_up: bool = False) -> Assignment:
        return Assignment(self._key, variant, reason, enrolled, self._version, warm_up, variant, self._params[variant])

    def fallback(self, reason: str) -> Assignment:
        return self._fallbacks[reason]

    def evaluate(
        self, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment:
        unit = self.unit_of(user, attributes)
        if unit in self._overrides:
            return self._overrides[unit]
        if self._idle:
            return self._idle
        if unit is None and not self._winner:
            return self._fallbacks["no_unit"]
        if self._targeting.unmet(user, attributes):
            return self._fallbacks["not_targeted"]
        if self._winner:
            return self._held_back(user, attributes, sticky, expose) or self._winner
        assert unit is not None
        if self._serve_group:
            return self._serve_group(unit, user, attributes, sticky, expose)
        if sticky is None and self._needs_store:
            return self._fallbacks["no_sticky_store"]
        kept = None if sticky is None else self._kept.get(sticky.get(unit, self.run) or "")
        if self.holdouts and not kept and (held := self._held_back(user, attributes, sticky, expose)):
            return held
        answer = kept or self._enrol(unit, sticky)
        if answer.enrolled:
            if self._requests < BUCKETS and self._draw() * BUCKETS >= self._requests:
                return self._fallbacks["requests"]
            if expose:
                expose(answer, unit, attributes, self._segments)
        return answer

    def _enrol(self, unit: str, sticky: StickyStore | None) -> Assignment:
        if self.layer and not (self.layer.admits(unit) and self._is_free(unit, sticky)):
            return self._fallbacks["layer"]
        if self._traffic and not self._traffic.admits(unit):
            return self._fallbacks["traffic"]
        answer = self._arms[bisect_right(self._ends, self._bucket(unit))]
        if sticky is not None and answer.enrolled and answer.variant:
            sticky.set(unit, self.run, answer.variant)
        return answer

    def _is_free(self, unit: str, sticky: StickyStore | None) -> bool:
        """After sign-in, a visitor's new id may fall in this part of the layer while the store keeps it in another."""
        return sticky is None or not any(sticky.get(unit, other.run) for other in self.neighbours)

    def carry(self, anonymous: str, account: str, sticky: StickyStore) -> None:
        """Gives an account the variant that it had before sign-in, unless it has a place already."""
        variant = sticky.get(anonymous, self.run) if self.unit_attribute == USER else None
        if variant and not sticky.get(account, self.run) and self._is_free(account, sticky):
            sticky.set(account, self.run, variant)

    def detail(self, reason: str, user: object, attributes: Attributes) -> str:
        if reason == "not_targeted" and (condition := self._targeting.unmet(user, attributes)):
            name, operator = condition
            value = user if name == USER else attributes.get(name)
            return f"{name} is missing" if value is None else f"{name} is {value!r}, which fails `{operator}`"
        if reason in ("assigned", "aborted", "layer", "traffic") and (unit := self.unit_of(user, attributes)):
            gate = {"layer": self.layer, "traffic": self._traffic}.get(reason)
            return f"bucket {(gate.bucket if gate else self._bucket)(unit):,} of {BUCKETS:,}"
        return super().detail(reason, user, attributes)
