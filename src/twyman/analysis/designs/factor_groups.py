"""Rows of a table of factors that are not units: the runs of a small experiment, or counts of units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlglot import exp

from twyman.analysis.assemble import accounted
from twyman.analysis.designs.factor_cells import Cells
from twyman.analysis.designs.factor_effects import Plan
from twyman.analysis.designs.factor_sections import fit_factorial, fit_surface
from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.checks.census import Census
from twyman.checks.effects import UnitMoments
from twyman.checks.evidence import Evidence, Ledger
from twyman.engines import Engine
from twyman.errors import InputError
from twyman.query import factors, sql
from twyman.scorecard import MetricInfo, Scorecard
from twyman.spec.table import TableOptions
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import Student
from twyman.stats.moments import Array, Moments, divide
from twyman.wording import listed

_NO_VERDICTS = (
    "A few runs cannot judge one cell against another, so there are no verdicts and no trust checks. The errors assume "
    "that the runs were made in a random order, and vary alike."
)


@dataclass(frozen=True)
class Groups:
    """The stage `seen` exists, with the cells' names. Arrays run over [block, cell]."""

    engine: Engine
    options: TableOptions
    factors: Sequence[str]
    cells: Cells
    block_names: Mapping[str, str]  # by spelling; empty without blocks
    values: Mapping[MetricInfo, sql.Expr]
    ledger: Ledger
    choices: Sequence[str]
    notes: Sequence[str]

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(self.block_names.values()))

    def runs(self, choices: Sequence[str]) -> Scorecard:
        observed, names = {metric: self._runs(metric) for metric in self.values}, list(self.cells.levels)
        first, method = next(iter(observed.values())), self.options.method
        card = Scorecard(
            experiment=self.ledger.name,
            control=names[0],
            units=dict(zip(names, map(int, np.bincount(first.cell, first.count)), strict=True)),
            verdicts={},
            findings=(),
            metrics=tuple(self.values),
            results=(),
            method=method,
            inputs=(accounted(self.ledger),),
            choices=(*choices, *self.choices),
            notes=(_NO_VERDICTS, *self.notes, *(f"Left out: {each}." for each in self.ledger.flaws)),
        )
        plan = Plan(
            Layout.of(self.factors, [*self.cells.levels.values()]), names, method, Student(1 - method.confidence)
        )
        if self.cells.is_surface:
            card = fit_surface(plan, card.metrics[0], observed.__getitem__, self.blocks).onto(card)
            if not card.surface:
                raise InputError(f"{self.ledger.name}: {card.notes[0]}")
            return card
        card = fit_factorial(plan, card.metrics, observed.__getitem__).onto(card)
        if card.factorial and (why := card.factorial.responses[0].unavailable):
            raise InputError(f"{self.ledger.name}: {why} Vary each factor within a block, or leave it out.")
        return card

    def _runs(self, metric: MetricInfo) -> Observed:
        found, at = self._fetched(factors.runs(self.values[metric], blocked=bool(self.block_names)))
        count = self._summed(at, found["n"])
        self._require_every_cell(metric, count)
        mean = divide(self._summed(at, found["n"] * found["mean"]), count)
        # Two spellings of one block are two rows here.
        spread = (found["n"] - 1) * found["variance"] + found["n"] * (found["mean"] - mean[at]) ** 2 * (
            found["n"] < count[at]
        )
        block, cell = np.nonzero(count)
        numbers = np.unique(block, return_inverse=True)[1]
        return Observed(cell, numbers, count[block, cell], mean[block, cell], within=float(spread.sum()))

    def counts(self, weights: Mapping[str, float], trials: str) -> Study:
        """The study that a row for each unit would give, with the blocks as its phases."""
        tallies = {metric: self._counts(metric, trials) for metric in self.values}
        units = np.max([count for count, _ in tallies.values()], axis=0)
        planned = np.array(list(weights.values())) * (units > 0)
        census = Census(tuple(weights), planned, units[None], 0, 0, plan_hint="the weights (--weights)")
        return Study(
            name=self.ledger.name,
            questions=self.options,
            metrics=[replace(metric, kind="conversion", is_rate=True) for metric in self.values],
            slices=[None],
            evidence=Evidence(census, (self.ledger,)),
            measure=lambda: [_measured(metric.name, *tally) for metric, tally in tallies.items()],
            oec_hint="--oec",
            choices=self.choices,
            notes=(*self.notes, f"Each of the {trials} is taken to be a unit of its own, which succeeds at most once."),
        )

    def _counts(self, metric: MetricInfo, trials: str) -> tuple[Array, Array]:
        found, at = self._fetched(factors.counts(self.values[metric], blocked=bool(self.block_names)))
        if metric.kind == "ratio":
            raise InputError(f"{metric.name} is a ratio, and the rows count out of '{trials}'. Name the count alone.")
        if found["odd"].any():
            raise InputError(
                f"{self.ledger.name}: in the cell '{found['variant'][found['odd'].argmax()]}', {metric.name} is not a "
                f"whole number from 0 to '{trials}', so it does not count successes (--trials). A total "
                f"needs a row for each unit. To take a row as one run, name '{trials}' under --metrics only."
            )
        count = self._summed(at, found["n"])
        self._require_every_cell(metric, count)
        return count, self._summed(at, found["successes"])

    def _fetched(self, query: exp.Query) -> tuple[dict[str, Array], tuple[Array, Array]]:
        """With each row's block and cell."""
        found = self.engine.fetch(query)
        cells, blocks = ({name: n for n, name in enumerate(each)} for each in (self.cells.levels, self.blocks))
        cell = np.array([cells[each] for each in found["variant"]])
        block = np.array([blocks[self.block_names[each]] for each in found[factors.BLOCK]]) if blocks else 0 * cell
        keys = ("variant", factors.BLOCK)
        return {name: each if name in keys else np.nan_to_num(each.astype(float)) for name, each in found.items()}, (
            block,
            cell,
        )

    def _summed(self, at: tuple[Array, Array], values: Array) -> Array:
        sums = np.zeros((len(self.blocks) or 1, len(self.cells.levels)))
        np.add.at(sums, at, values)
        return sums

    def _require_every_cell(self, metric: MetricInfo, count: Array) -> None:
        if empty := [name for name, total in zip(self.cells.levels, count.sum(0), strict=True) if not total]:
            raise InputError(
                f"{self.ledger.name}: {metric.name} has no value in {listed(empty, most=4)}. With an empty cell the "
                "effects would be mixed up. Run it again, or leave out a factor or a level."
            )


def _measured(name: str, trials: Array, successes: Array) -> Measured:
    count, nonzero = trials[None, :, :, None], successes[None, :, :, None]
    rate = divide(nonzero, count)
    second = nonzero * (1 - rate)
    moments = Moments(count, rate[..., None], second[..., None, None], (second * (1 - 2 * rate))[..., None, None, None])
    own, none = UnitMoments(moments, moments, (), nonzero, 0 * count, None), 0 * count
    return Measured([name], own.compared(), none, none, [None], {name: own})
