"""What a fault is: a story, a size, and a hand in some stage of the simulation."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa
from numpy.random import Generator

from twyman.simulate.events import Events
from twyman.simulate.plan import Changes
from twyman.simulate.shop import Flags, Floats, Users, Visits
from twyman.wording import setting

FEWER_UNITS = 20_000  # enough for a fault that is easy to find


@dataclass(frozen=True)
class Fault:
    """This one does nothing. The stages are in the order that they run."""

    rng: Generator
    size: float

    story: ClassVar[str]
    measure: ClassVar[str]  # the size in words, with {} for the figure
    usual_size: ClassVar[float]
    largest_size: ClassVar[float] = 1.0
    defaults: ClassVar[dict[str, Any]] = {}  # of the scenario
    spec: ClassVar[Changes] = Changes()
    needs_neighbour: ClassVar[bool] = False

    @classmethod
    def size_words(cls, multiple: float = 1) -> str:
        return cls.measure.format(setting(cls.usual_size * multiple))

    @classmethod
    def largest_multiple(cls) -> float:
        return int(100 * cls.largest_size / cls.usual_size) / 100

    def assign(self, users: Users) -> None:
        """Who the users are, and which arm each is in."""

    def serve(self, users: Users, visits: Visits) -> None:
        """What each visit is served, and is apt to do and to log."""

    def happen(self, visits: Visits, events: Events) -> Events:
        """What really happens, and so reaches the books."""
        return events

    def log(self, visits: Visits, events: Events) -> Events:
        """What the shop tries to log."""
        return events

    def export(self, events: pa.Table) -> pa.Table:
        """How the event log is written."""
        return events

    def _some(self, among: Flags, chance: Floats | float) -> Flags:
        return among & (self.rng.random(among.size) < chance)
