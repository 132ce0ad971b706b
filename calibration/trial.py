"""One simulated experiment, judged by Twyman's own verdict code."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from calibration import population, shortcut
from calibration.metrics import METRICS
from calibration.population import DAY, DAYS, Population
from twyman.analysis.assemble import assemble
from twyman.analysis.measured import Measured
from twyman.analysis.schedule import Look, Schedule, look_days
from twyman.analysis.study import Study
from twyman.checks.census import Census
from twyman.checks.evidence import Evidence
from twyman.scorecard import MetricInfo, Scorecard
from twyman.spec.experiment import Questions
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays

ARMS = CONTROL, TREATMENT = "control", "treatment"


@dataclass(frozen=True)
class Trial:
    population: Population
    is_treated: Array
    share: float  # planned for the treatment
    plan: dict[str, object]  # keys of an experiment in a spec

    @cached_property
    def questions(self) -> Questions:
        return Questions.model_validate(self.plan)

    @cached_property
    def days(self) -> list[float]:
        return look_days(DAYS, self.questions.planned_days, has_ended=True) if self.questions.is_sequential else [DAYS]

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Each OEC at every look."""
        splits = self.is_treated[None]
        return {name: shortcut.comparison(self.population, name, splits, self.days) for name in self.questions.oec}

    def scorecard(self) -> Scorecard:
        looks = [
            Look(day, self.population.enrolled(day), partial(self._measure, place))
            for place, day in enumerate(self.days)
        ]
        study = Study(
            name="trial",
            questions=self.questions,
            metrics=[MetricInfo(name, str(METRICS[name].spec["kind"]), "oec", "increase") for name in self.comparisons],
            slices=[None],
            evidence=Evidence(self._census(), ()),
            measure=looks[-1].measure,
            oec_hint="`oec`",
            schedule=Schedule(DAYS, looks, has_ended=True) if self.questions.is_sequential else None,
        )
        return assemble(study, reveal=False)

    def _measure(self, place: int) -> list[Measured]:
        return [
            shortcut.measured([name], map_arrays(lambda array: array[place : place + 1], compared))
            for name, compared in self.comparisons.items()
        ]

    def _census(self) -> Census:
        entrants = np.bincount(self.population.entry // DAY * 2 + self.is_treated, minlength=DAYS * 2)
        return Census(ARMS, np.array([[1 - self.share, self.share]]), entrants.reshape(DAYS, 1, 2), 0, 0)


def draw(
    rng: Generator, plan: dict[str, object], users: int, buy_chance: float, lift: float = 0, share: float = 0.5
) -> Trial:
    is_treated = rng.random(users) < share
    return Trial(population.draw(rng, users, buy_chance).treated(is_treated, lift), is_treated, share, plan)
