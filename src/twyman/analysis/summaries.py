"""Steps 3 and 4 of the query plan: from stages of per-unit rows to comparisons of the arms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis import capping, grids
from twyman.analysis.job import Job
from twyman.analysis.measured import Measured
from twyman.checks.effects import UnitMoments
from twyman.engines.base import Columns
from twyman.query import moments
from twyman.query.moments import Variables
from twyman.query.series import NO_CAP, Block, Series, Shape
from twyman.query.units import PROFILE, Enrolment
from twyman.stats.inference import compare
from twyman.stats.moments import Array, Moments

MOST_NUMBERS = 4_000_000  # in one batch's co-moments


@dataclass(frozen=True)
class Summary:
    """Some metrics of one shape. Arrays run over [metric, phase, arm, slice]."""

    names: Sequence[str]
    raw: Moments
    capped: Moments  # with the covariates
    nonzero: Array
    touched: Array  # units above a cap
    pending: Array
    caps: Sequence[float | None]
    covariates: tuple[str, ...]

    def compared(self) -> Measured:
        comparison = compare(self.raw, self.capped, self.nonzero)
        return Measured(self.names, comparison, self.pending, self.touched, self.caps, self.by_metric())

    def by_metric(self) -> dict[str, UnitMoments]:
        return {
            name: UnitMoments(
                self.raw.take([n], 0),
                self.capped.take([n], 0),
                self.covariates,
                self.nonzero[n : n + 1],
                self.touched[n : n + 1],
                self.caps[n],
            )
            for n, name in enumerate(self.names)
        }


def shown_caps(shape: Shape, limits: Sequence[Sequence[float]]) -> list[float | None]:
    """Each metric's cap. A sum of terms has one for each, and shows none."""
    several = len(shape.numerator) > 1 and not shape.denominator
    return [None if several or own[0] == NO_CAP else own[0] for own in limits]


class Summariser:
    def __init__(self, job: Job, enrolment: Enrolment, cutoff: int | None) -> None:
        self._job = job
        self._engine = job.engine
        self.enrolment = enrolment
        self._cutoff = cutoff
        self._populations: dict[tuple[int | None, int, tuple[str, ...]], Moments] = {}

    def measure(self, blocks: Sequence[Block]) -> Iterator[Measured]:
        return (summary.compared() for summary in self.summarise(blocks))

    def summarise(self, blocks: Sequence[Block]) -> Iterator[Summary]:
        """Each block is kept only as long as it is read, which bounds memory."""
        last_reader = {name: place for place, block in enumerate(blocks) for name in (block.name, *block.needs)}
        for place, block in enumerate(blocks):
            self._job.progress(f"Summarising metrics, part {place + 1} of {len(blocks)}")
            self._engine.stage(block.name, block.query)
            limits = capping.of_series(self._engine, block.name, block.series)
            for batch in self._batches(block.series):
                yield self._summary(block.name, batch, [limits[each.name] for each in batch])
            for name in [name for name, reader in last_reader.items() if reader == place]:
                self._engine.drop(name)

    def pending(self, horizons: Sequence[int], cutoff: int | None = None) -> Array:
        if not any(horizons):
            return np.zeros(())
        closed = np.concatenate([self._population(cutoff, each).count for each in horizons])
        waiting: Array = self._population(cutoff, 0).count - closed
        return waiting

    def _batches(self, series: Sequence[Series]) -> Iterator[list[Series]]:
        by_shape: dict[Shape, list[Series]] = defaultdict(list)
        for each in series:
            by_shape[each.shape].append(each)
        cells = max(grids.cell_count(layout, self.enrolment) for layout in self.enrolment.layouts)
        size = max(1, MOST_NUMBERS // (cells * (len(self.enrolment.covariates) + 4) ** 2))
        for alike in by_shape.values():
            yield from (alike[first : first + size] for first in range(0, len(alike), size))

    def _summary(self, rows: str, batch: Sequence[Series], limits: Sequence[Sequence[float]]) -> Summary:
        shape, enrolment, known = batch[0].shape, self.enrolment, self._known(batch[0].shape)
        settings = [(each.label, *own) for each, own in zip(batch, limits, strict=True)]
        raws, cappeds, flags, centre = [], [], [], None
        for layout in enrolment.layouts:
            observed = moments.observations(rows, shape, settings, layout.column, known)
            found, centre = self._by_cell(observed, len(batch), centre)
            grid = len(batch), grids.cell_count(layout, enrolment)
            raws.append(grids.roll_up(grids.read_moments(found, observed.raw, grid, centre), layout, enrolment))
            cappeds.append(grids.roll_up(grids.read_moments(found, observed.capped, grid, centre), layout, enrolment))
            flags.append([grids.add_up(grids.scatter(found, name, grid), layout, enrolment) for name in moments.FLAGS])
        raw, capped = Moments.concatenate(raws, axis=3), Moments.concatenate(cappeds, axis=3)
        nonzero, touched = np.concatenate(flags, axis=-1)
        if shape.everyone:
            everyone = Moments.concatenate(
                [self._population(each.cutoff, each.horizon, known) for each in batch], axis=0
            )
            raw, capped = raw.among(everyone.outcomes_only()), capped.among(everyone)
        waiting = [self.pending([each.horizon], each.cutoff) for each in batch]
        pending = np.concatenate([np.broadcast_to(each, touched[:1].shape) for each in waiting])
        names, shown = [each.name for each in batch], shown_caps(shape, limits)
        return Summary(names, raw, capped, nonzero, touched, pending, shown, observed.capped.covariates)

    def _known(self, shape: Shape) -> tuple[str, ...]:
        """The covariates that `units` holds for metrics of this shape."""
        return (*self.enrolment.covariates, *(PROFILE if shape.profiled and self.enrolment.has_profiles else ()))

    def _by_cell(self, observed: moments.Observations, metrics: int, centre: Array | None) -> tuple[Columns, Array]:
        """The moments and their centre. Unless one is given it is zero, or the means where that loses digits."""
        if centre is None:
            found = self._engine.fetch(moments.by_cell(observed))
            if not (centre := grids.centres(found, observed.capped, metrics)).any():
                return found, centre
        return self._engine.fetch(moments.by_cell(observed, centre.tolist() if centre.any() else ())), centre

    def _population(self, cutoff: int | None, horizon: int, known: tuple[str, ...] = ()) -> Moments:
        """The units whose window of this length has closed, over [1, phase, arm, slice]."""
        cutoff = cutoff or self._cutoff
        if (cutoff, horizon, known) not in self._populations:
            variables, parts = Variables((), known), []
            for layout in self.enrolment.layouts:
                eligible = self.enrolment.eligible(cutoff, horizon)
                found = self._engine.fetch(moments.population(variables, layout.column, eligible))
                cells = grids.read_moments(found, variables, (1, grids.cell_count(layout, self.enrolment)))
                parts.append(grids.roll_up(cells, layout, self.enrolment))
            self._populations[cutoff, horizon, known] = Moments.concatenate(parts, axis=3)
        return self._populations[cutoff, horizon, known]
