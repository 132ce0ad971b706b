"""Experiments that randomise groups of units: clusters, regions and blocks of time."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from twyman_sdk.assignment import Assignment, Attributes
from twyman_sdk.conditions import as_text
from twyman_sdk.entry import typed
from twyman_sdk.events import LONGEST_ATTRIBUTE, Expose, GroupSegments
from twyman_sdk.experiment import Experiment
from twyman_sdk.hashing import BUCKETS, GROUPS_HASH_VERSION, unit_text
from twyman_sdk.sticky import StickyStore

_MIXED = -1  # in place of a variant's place


def group_text(value: object) -> str | None:
    """The group as it is hashed, looked up and logged. None if an exposure could not carry it."""
    try:
        text = unit_text(as_text(value))
    except (TypeError, ValueError):
        return None
    return text if len(text) <= LONGEST_ATTRIBUTE else None


def block_text(block: int, group: str | None) -> str:
    """What a switchback hashes in place of the unit."""
    return str(block) if group is None else f"{block}:{group}"


class GroupExperiment(Experiment):
    """It never reads or writes a stored variant, which would part a unit from its group."""

    hash_version = GROUPS_HASH_VERSION

    def __init__(
        self,
        key: str,
        entry: Mapping[str, Any],
        private: Collection[str],
        draw: Callable[[], float],
        clock: Callable[[], float],
    ) -> None:
        super().__init__(key, entry, private, draw)
        self._serve_group = self._serve
        groups, self._clock = typed(entry["groups"], dict), clock
        self._block, self._offset = typed(groups.get("block", 0), int), typed(groups.get("offset", 0), int)
        self._washout = typed(groups.get("washout", 0), int)
        self._by = typed(groups["by"], str) if "by" in groups or self._block <= 0 else None
        if self._block < 0:
            raise ValueError("a block has no length")
        self._places: dict[str | None, int] | None = None
        self._pairs: dict[str | None, str] = {}
        if "assigned" in groups:
            self._places = {typed(each, str): _MIXED for each in typed(groups.get("mixed", []), list)}
            for variant, names in typed(groups["assigned"], dict).items():
                self._places |= dict.fromkeys(typed(names, list), list(self._params).index(variant))
                if groups.get("paired"):
                    self._pairs |= {name: str(place) for place, name in enumerate(names)}

    def _serve(
        self, unit: str, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment:
        group = self._group_of(attributes)
        if self._by is not None and group is None:
            return self._fallbacks["no_group"]
        if self._places is not None and group not in self._places:
            return self._fallbacks["unlisted"]
        if self.holdouts and (held := self._held_back(user, attributes, sticky, expose)):
            return held
        entrant = self._entrant(unit, group)
        if self.layer and not (self.layer.admits(entrant) and self._is_free(unit, sticky)):
            return self._fallbacks["layer"]
        if self._traffic and not self._traffic.admits(entrant):
            return self._fallbacks["traffic"]
        now = self._clock()
        block = self._block_at(now)
        place = _MIXED if self._places is None else self._places[group]
        if place == _MIXED:
            place = bisect_right(self._ends, self._bucket(self._hashed(unit, group, block)))
        answer = self._arms[place]
        if block is not None:
            answer = replace(answer, until=(block + 1) * self._block + self._offset)
        if expose and answer.enrolled:
            # An exposure in the washout is not analysed, so it must not stand for a later one.
            part = None if block is None else 2 * block + ((now - self._offset) % self._block >= self._washout)
            expose(answer, unit, attributes, GroupSegments(self._segments, self._by, group, part, now))
        return answer

    def _group_of(self, attributes: Attributes) -> str | None:
        return None if self._by is None else group_text(attributes.get(self._by))

    def _block_at(self, now: float) -> int | None:
        return int((now - self._offset) // self._block) if self._block else None

    def _entrant(self, unit: str, group: str | None) -> str:
        """What the layer and the traffic let in: a whole cluster, a whole pair, or a unit of a switchback."""
        return unit if self._block or group is None else self._pairs.get(group, group)

    def _hashed(self, unit: str, group: str | None, block: int | None) -> str:
        if block is not None:
            return block_text(block, group)
        return group if group is not None and self._places is None else unit

    def words(self, reason: str) -> str:
        return "it is enrolled, and this variant was drawn" if reason == "assigned" else super().words(reason)

    def detail(self, reason: str, user: object, attributes: Attributes) -> str:
        unit, group = self.unit_of(user, attributes) or "", self._group_of(attributes)
        named = [f"{self._by} is {group!r}"] if group else []
        if reason == "no_group":
            return f"it needs {self._by}, as text or an integer"
        if gate := {"layer": self.layer, "traffic": self._traffic}.get(reason):
            return "; ".join([*named, f"bucket {gate.bucket(self._entrant(unit, group)):,} of {BUCKETS:,}"])
        if reason not in ("assigned", "aborted", "unlisted"):
            return super().detail(reason, user, attributes)
        if self._places is not None and self._places.get(group) != _MIXED:
            return "".join(named)
        if (block := self._block_at(self._clock())) is not None:
            left = (block + 1) * self._block + self._offset - self._clock()
            named.append(f"block {block}, for {left:,.0f} more seconds")
        elif self._places is not None:
            named.append("its units are drawn one by one")
        return "; ".join([*named, f"bucket {self._bucket(self._hashed(unit, group, block)):,} of {BUCKETS:,}"])
