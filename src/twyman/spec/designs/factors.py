"""Designs whose variants are combinations of parameters."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from twyman.errors import suggest
from twyman.spec.designs.base import BaseDesign
from twyman.spec.problem import Problem
from twyman.spec.values import Name, Names
from twyman.wording import listed

if TYPE_CHECKING:
    from twyman.spec.experiment import Experiment


def level_text(value: object) -> str:
    return value or '""' if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")


class _Factors(BaseDesign):
    factors: Names = Field(min_length=1, description="The keys of `params` whose levels the variants combine.")
    cells: dict[Name, Names] = Field(
        {}, description="Each variant's levels, in the order of `factors`. Without it, those in `params`."
    )

    def levels(self, experiment: "Experiment") -> dict[str, tuple[str, ...]]:
        """By variant, the control first. It outlives a variant that a server has stopped."""
        cells = self.cells or self._served(experiment)
        return {experiment.control: cells[experiment.control]} | cells

    def _served(self, experiment: "Experiment") -> dict[str, tuple[str, ...]]:
        usual = experiment.params.get(experiment.control, {})
        if not usual.keys() >= set(self.factors):
            return {}
        settings = {name: usual | experiment.params.get(name, {}) for name in experiment.variants}
        return {name: tuple(level_text(own[each]) for each in self.factors) for name, own in settings.items()}

    def problems(self, experiment: "Experiment") -> Iterator[Problem]:
        if problem := next(self._cell_problems(experiment), None):
            yield problem
            return
        # NumPy loads only for a spec that has such a design.
        from twyman.stats.factors.layout import Layout
        from twyman.stats.factors.quadratic import surface_flaw

        layout = Layout.of(self.factors, list(self.levels(experiment).values()))
        if flaw := surface_flaw(layout) if isinstance(self, Surface) else layout.factorial_flaw():
            yield Problem(("design",), flaw)

    def _cell_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        usual, served = experiment.params.get(experiment.control, {}), self._served(experiment)
        for place, name in enumerate(self.factors):
            if name in self.factors[:place] or ":" in name:
                yield Problem(
                    ("design", "factors"), f"'{name}' is listed twice, or holds a colon. Rename or remove it."
                )
            if name not in usual and not self.cells:
                cure = suggest(name, usual) if usual else "Give each variant's levels under `params`."
                yield Problem(("design", "factors"), f"the control has no parameter '{name}'. {cure}")
        for name in experiment.variants if self.cells else ():
            if name not in self.cells or self.cells[name] != served.get(name, self.cells[name]):
                yield Problem(("design", "cells"), f"'{name}' is missing, or has other levels in `params`. Correct it.")
        first: dict[tuple[str, ...], str] = {}
        for name, levels in self.levels(experiment).items():
            if len(levels) != len(self.factors):
                yield Problem(("design", "cells", name), f"give {len(self.factors)} levels, one for each factor.")
            if (twin := first.setdefault(levels, name)) != name:
                cure = "Keep one of them, with the weight of both."
                yield Problem(("variants", name), f"'{name}' has the same levels as '{twin}'. {cure}")


class Factorial(_Factors):
    kind: Literal["factorial"]

    @property
    def in_words(self) -> str:
        return f"A factorial of {listed(self.factors, most=20)}"


class Surface(_Factors):
    kind: Literal["surface"]

    @property
    def in_words(self) -> str:
        return f"A response surface over {listed(self.factors, most=20)}"
