"""Experiments beyond A/B, with known truth. Each module has `write(wish, folder)`, which gives the spec's path."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from twyman.errors import InputError, suggest
from twyman.simulate.scenario import Scenario

DESIGNS = {
    "factorial": "factors",
    "fractional": "factors",
    "surface": "factors",
    "bandit": "bandit",
    "clusters": "clusters",
    "network": "clusters",
    "pairs": "regions",
    "switchback": "switchback",
}


@dataclass(frozen=True)
class Wish:
    """None is the design's own choice."""

    design: str
    days: int = 14
    seed: int = 0
    units: int | None = None
    lift: float | None = None
    spillover: float | None = None  # the effect on an untreated unit among treated ones, as a share of the lift
    correlation: float | None = None  # between the units of one cluster, region or block of time
    graph: Path | None = None  # edges to use in place of a simulated social graph

    def scenario(self, units: int, lift: float) -> Scenario:
        """The arguments are the design's own choices."""
        return Scenario(
            units if self.units is None else self.units, lift if self.lift is None else self.lift, self.seed, self.days
        )

    def refuse_groups(self) -> None:
        if (self.spillover, self.correlation, self.graph) != (None, None, None):
            raise InputError(
                f"--design {self.design} has no groups, so --spillover, --correlation and --graph mean nothing. "
                "Leave them out."
            )


def write(wish: Wish, folder: Path) -> Path:
    if wish.design not in DESIGNS:
        raise InputError(f"--design: there is no design '{wish.design}'. {suggest(wish.design, DESIGNS)}")
    spec: Path = import_module(f"{__name__}.{DESIGNS[wish.design]}").write(wish, folder)
    return spec
