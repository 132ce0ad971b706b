"""What experiments and flags have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

from twyman_sdk.assignment import REASONS, Assignment, Attributes
from twyman_sdk.conditions import USER
from twyman_sdk.events import Expose
from twyman_sdk.hashing import BUCKETS, HASH_VERSION, unit_text
from twyman_sdk.sticky import StickyStore

T = TypeVar("T")

_UNKNOWABLE = ("bad_config", "server_only", "no_sticky_store")


def typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise ValueError(f"{value!r} is not a {kind.__name__}")
    return value


def bucket_count(value: object) -> int:
    if not 0 <= (count := typed(value, int)) <= BUCKETS:
        raise ValueError(f"{count} is not a number of buckets")
    return count


class Entry(ABC):
    """One experiment or flag, ready to answer. A constructor raises if it cannot read its part of the configuration."""

    hash_version = HASH_VERSION
    control: str | None = None  # set on experiments
    unit_attribute = USER
    holdout_keys: tuple[str, ...] = ()
    holdouts: tuple["Entry", ...] = ()

    @abstractmethod
    def evaluate(
        self, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment: ...

    @abstractmethod
    def fallback(self, reason: str) -> Assignment:
        """The control, or a flag's default."""

    def words(self, reason: str) -> str:
        return REASONS[reason].words

    def detail(self, reason: str, user: object, attributes: Attributes) -> str:
        """The particulars behind a reason."""
        if reason == "no_unit":
            return f"it needs {self.unit_attribute}, as text or an integer"
        return ", ".join(self.holdout_keys) if reason == "holdout" else ""

    def unit_of(self, user: object, attributes: Attributes) -> str | None:
        try:
            return unit_text(user if self.unit_attribute == USER else attributes.get(self.unit_attribute))
        except (TypeError, ValueError):
            return None

    def _read_common(self, entry: Mapping[str, Any]) -> None:
        if entry["hash"] != self.hash_version:
            raise ValueError(f"its hash version is {entry['hash']!r}, which needs a newer SDK")
        self.unit_attribute = typed(entry.get("unit", USER), str)
        self.holdout_keys = tuple(typed(key, str) for key in typed(entry.get("holdouts", []), list))

    def _held_back(
        self, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment | None:
        """Both arms of a holdout are exposed here, at the point where their experiences part."""
        for holdout in self.holdouts:
            answer = holdout.evaluate(user, attributes, sticky, expose)
            if answer.reason in _UNKNOWABLE:
                return self.fallback(answer.reason)
            if answer.variant == holdout.control and (answer.enrolled or answer.reason == "override"):
                return self.fallback("holdout")
        return None


class Unreadable(Entry):
    """Stands in for an entry that cannot be read, with as much of its default as can be."""

    def __init__(self, key: str, entry: object, problem: str) -> None:
        fields = entry if isinstance(entry, dict) else {}
        control = fields.get("control")
        self.problem = problem
        self._answer = Assignment(
            key, control if isinstance(control, str) else None, "bad_config", _value=fields.get("default", control)
        )

    def evaluate(
        self, user: object, attributes: Attributes, sticky: StickyStore | None, expose: Expose | None
    ) -> Assignment:
        return self._answer

    def fallback(self, reason: str) -> Assignment:
        return self._answer

    def detail(self, reason: str, user: object, attributes: Attributes) -> str:
        return self.problem
