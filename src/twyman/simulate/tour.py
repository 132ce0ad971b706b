"""The experiments of `twyman demo`."""

from dataclasses import dataclass

from twyman.simulate.faults import FAULTS
from twyman.simulate.scenario import Scenario


@dataclass(frozen=True)
class Stop:
    name: str
    title: str
    scenario: Scenario
    truth: str


TOUR = (
    Stop("healthy", "A real win", Scenario(units=30_000, lift=0.1, seed=2), "The new cart raises orders by 10%."),
    Stop(
        "mismatch",
        "A win from missing users",
        Scenario.of("srm", units=30_000, size=2.5, seed=1),
        f"The new cart changes nothing. {FAULTS['srm'].story} Casual visitors are lost most, so the rest look keen.",
    ),
    Stop("novelty", "A win that wears off", Scenario.of("novelty", units=30_000), FAULTS["novelty"].story),
    Stop("too-good", "A win too good to be true", Scenario.of("twyman"), FAULTS["twyman"].story),
)
