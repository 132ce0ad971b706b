"""People who visit the showcase's shop. It asks an SDK what to show them, and tracks what they do."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

from twyman.simulate.showcase import STORIES
from twyman_sdk.assignment import Assignment, Attributes
from twyman_sdk.events import Event, exposure
from twyman_sdk.rules import Rules

DAILY_VISITS = 1500

_REGULARS, _SHARE_OF_REGULARS = 2000, 0.65  # the others come once
_ATTRIBUTES = {
    "country": ("US", "US", "US", "GB", "GB", "DE", "FR"),
    "device": ("phone", "phone", "desktop"),
    "browser": ("chrome", "chrome", "safari", "firefox"),
}
_LISTS_SEEN = 2
_FADES_IN = 2 * 86_400


class Sdk(Protocol):
    def assign(self, key: str, unit: str, attributes: Attributes, *, expose: bool) -> Assignment: ...
    def track(self, event: str, unit: str, value: float | None = None) -> None: ...


class Backdated:
    """The SDK's own rules and events, stamped with a time that has passed. Its client reads only the real clock."""

    def __init__(self) -> None:
        self.rules: Rules
        self.time = 0.0
        self.events: list[Event] = []
        self._exposed: set[tuple[str, str]] = set()

    def assign(self, key: str, unit: str, attributes: Attributes, *, expose: bool) -> Assignment:
        got = self.rules.evaluate(key, unit, attributes)
        if expose and got.enrolled and (key, unit) not in self._exposed:
            self._exposed.add((key, unit))
            self.events.append(exposure(got, unit, dict(attributes), f"{key}/{unit}", self.time))
        return got

    def track(self, event: str, unit: str, value: float | None = None) -> None:
        self.time += 0.5
        self.events.append({"type": "track", "time": self.time, "unit": unit, "event": event, "value": value})


@dataclass
class Shopper:
    id: str
    attributes: dict[str, str]
    keenness: float
    first_saw: dict[str, float] = field(default_factory=dict)


class Shoppers:
    def __init__(self, seed: int) -> None:
        self.draw, self._numbers = random.Random(seed), count(10_000)
        self._regulars = [self.newcomer() for _ in range(_REGULARS)]

    def newcomer(self) -> Shopper:
        attributes = {name: self.draw.choice(values) for name, values in _ATTRIBUTES.items()}
        return Shopper(f"user-{next(self._numbers)}", attributes, self.draw.uniform(0.4, 1.6))

    def anyone(self) -> Shopper:
        return self.draw.choice(self._regulars) if self.draw.random() < _SHARE_OF_REGULARS else self.newcomer()

    def visit(self, sdk: Sdk, shopper: Shopper, experiments: Iterable[str], time: float) -> None:
        draw, unit, factors = self.draw, shopper.id, _shown(sdk, shopper, experiments, time)

        def does(event: str, chance: float, value: float | None = None) -> bool:
            if happens := draw.random() < chance * factors[event]:
                sdk.track(event, unit, value)
            return happens

        does("page_view", 1, round(draw.lognormvariate(6.5, 0.35)))
        for _ in range(_LISTS_SEEN):
            does("product_click", 0.25 * shopper.keenness)
        if not does("error", 0.03) and does("add_to_cart", 0.42 * shopper.keenness):
            does("purchase", 0.5, round(draw.lognormvariate(3.6, 0.5), 2))


def _shown(sdk: Sdk, shopper: Shopper, experiments: Iterable[str], time: float) -> dict[str, float]:
    """What the shopper's variants multiply the chance of each event by. Outside the showcase a variant does nothing."""
    factors: dict[str, float] = defaultdict(lambda: 1.0)
    for key in experiments:
        story = STORIES.get(key)
        is_hasty = bool(story and story.loses_safari and shopper.attributes["browser"] == "safari")
        is_hasty = is_hasty and shopper.keenness < 1.2
        got = sdk.assign(key, shopper.id, shopper.attributes, expose=not is_hasty)
        if got.variant == "control" and is_hasty:
            sdk.assign(key, shopper.id, shopper.attributes, expose=True)
        if story and got.variant not in (None, "control"):
            age = time - shopper.first_saw.setdefault(key, time)
            for event, lift in story.lifts.items():
                factors[event] *= 1 + lift * (math.exp(-age / _FADES_IN) if story.fades else 1)
    return factors
