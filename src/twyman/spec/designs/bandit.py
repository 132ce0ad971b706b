"""A design whose weights follow the results."""

import math
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from twyman.spec.designs.base import BaseDesign
from twyman.spec.problem import Problem
from twyman.spec.values import Duration, Share
from twyman.wording import counted, duration, setting

if TYPE_CHECKING:
    from twyman.spec.experiment import Experiment

USUAL_FLOOR = 0.1
MOST_ARMS = 20
MOST_BATCHES = 200
MOST_CELLS = 3000  # batches x variants x (segments + 1). Each has moments for up to 32 segment values

_SKEW = timedelta(seconds=30)  # a slow clock dates an exposure before the change that it followed
_HANDOVERS_IN_A_BATCH = 10


class Bandit(BaseDesign):
    kind: Literal["bandit"]
    batch: Duration = Field(timedelta(days=1), ge=timedelta(hours=1), description="How long the weights stay fixed.")
    floor: Share | None = Field(
        None, ge=0.01, description="The least share of a variant. 10%, or half of an even share if that is less."
    )
    handover: Duration = Field(timedelta(minutes=5), description="How long a client may go on with the old weights.")

    @property
    def in_words(self) -> str:
        return f"A bandit, in batches of {duration(self.batch)}"

    def least_share(self, arms: int) -> float:
        return self.floor or min(USUAL_FLOOR, 0.5 / arms)

    def batches_in(self, length: timedelta) -> int:
        return math.ceil(length / self.batch)

    @property
    def unsettled(self) -> tuple[timedelta, timedelta]:
        """From when until when, counted from a change, a unit may have had either weights."""
        return -min(_SKEW, self.handover), self.handover

    def problems(self, experiment: "Experiment") -> Iterator[Problem]:
        yield from _plan(experiment)
        yield from self._shares(experiment)
        yield from self._batches(experiment)
        for key in (key for key in ("permute", "omnibus") if getattr(experiment, key)):
            yield Problem((key,), "a bandit's weights follow its results, which this test ignores. Remove this key.")

    def _shares(self, experiment: "Experiment") -> Iterator[Problem]:
        arms, total = len(experiment.variants), sum(experiment.variants.values())
        floor = self.least_share(arms)
        if arms > MOST_ARMS:
            yield Problem(("variants",), f"a bandit takes up to {MOST_ARMS} variants, and this has {arms}. Drop some.")
        elif floor * arms >= 1:
            yield Problem(
                ("design", "floor"),
                f"{setting(floor)} for each of {arms} variants leaves nothing to move. "
                f"Use under {setting(round(1 / arms, 4))}.",
            )
        elif not experiment.phases:
            for name in (name for name, weight in experiment.variants.items() if weight / total < floor - 1e-9):
                yield Problem(
                    ("variants", name),
                    f"it starts below the floor of {setting(floor)}. Raise its weight, or lower `design.floor`.",
                )

    def _batches(self, experiment: "Experiment") -> Iterator[Problem]:
        arms, parts = len(experiment.variants), len(experiment.segments) + 1
        planned = self.batches_in(experiment.duration) if experiment.duration else 0
        if experiment.duration and planned < 2 and not experiment.phases:
            yield Problem(("design", "batch"), "it lasts the whole `duration`, so the weights never move. Shorten it.")
        if self.handover * _HANDOVERS_IN_A_BATCH > self.batch:
            yield Problem(
                ("design", "handover"),
                f"{duration(self.handover)} is over a tenth of a batch, so the weights would seldom be known. "
                "Lengthen `batch`, or have the clients poll more often.",
            )
        # Each abort begins a phase too, and must not push a run past a limit.
        batches = max(planned, len(experiment.phases) + 1 - arms)
        if batches > MOST_BATCHES:
            yield Problem(
                ("design", "batch"), f"there are {batches:,} batches, and the limit is {MOST_BATCHES}. Use longer ones."
            )
        elif batches * arms * parts > MOST_CELLS:
            yield Problem(
                ("design", "batch"),
                f"{batches} batches of {arms} variants, in total and by {counted(parts - 1, 'segment')}, make "
                f"{batches * arms * parts:,} cells, and the limit is {MOST_CELLS:,}. Use longer batches, or fewer "
                "segments.",
            )


def _plan(experiment: "Experiment") -> Iterator[Problem]:
    if not experiment.oec:
        yield Problem(("oec",), "a bandit needs a reward. Name it as the first `oec`.")
    if experiment.open_ended or not (experiment.duration or experiment.phases):
        yield Problem(
            ("open_ended" if experiment.open_ended else "design",),
            "a bandit needs a preset number of batches. Give it a `duration` or, if it ran elsewhere, its `phases`.",
        )
    if experiment.blind:
        yield Problem(("blind",), "a bandit's weights give its results away. Remove `blind`.")
    if not experiment.sticky:
        yield Problem(("sticky",), "without a store, units would change arms with the weights. Remove this key.")
    for place in (place for place, step in enumerate(experiment.ramp) if step.is_warm_up):
        yield Problem(
            ("ramp", place),
            "a warm-up's units would bring its weights into later batches. Ramp a bandit by `share` alone.",
        )
