"""Summaries of clusters, where those and not the units were randomised."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twyman.analysis import grids
from twyman.analysis.job import Job
from twyman.analysis.measured import Measured
from twyman.analysis.summaries import Summariser, Summary, shown_caps
from twyman.checks.effects import UnitMoments
from twyman.query import clusters, moments, sql
from twyman.query.cells import slicings
from twyman.query.series import Series
from twyman.query.units import Enrolment
from twyman.stats.clusters import compare
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays


def summariser_for(job: Job, enrolment: Enrolment, cutoff: int | None) -> Summariser:
    """One that summarises what was randomised."""
    return (ClusterSummariser if enrolment.clustered else Summariser)(job, enrolment, cutoff)


class ClusterSummary(Summary):
    """`touched` and `pending` count units, and all else clusters."""

    def compared(self) -> Measured:
        comparison = compare(self.raw, self.capped, self.nonzero)
        return Measured(self.names, comparison, self.pending, self.touched, self.caps, self.by_metric())

    def by_metric(self) -> dict[str, UnitMoments]:
        return {name: replace(each, clustered=True) for name, each in super().by_metric().items()}


class ClusterSummariser(Summariser):
    """Caps apply to units. A cluster can span segment values, so each slice is summed from the units themselves."""

    def _summary(self, rows: str, batch: Sequence[Series], limits: Sequence[Sequence[float]]) -> Summary:
        shape, enrolment = batch[0].shape, self.enrolment
        groups = len(batch), enrolment.phases, len(enrolment.arms)
        sizes = [1 if place is None else layout.sizes[place] for layout, place in slicings(enrolment.layouts)]
        ends = list(itertools.accumulate((groups[1] * groups[2] * size for size in sizes), initial=0))
        observed = self._stage(rows, batch, limits, ends)
        found, centre = self._by_cell(observed, len(batch), None)
        self._engine.drop(clusters.TOTALS)

        def by_slice(cells: Array) -> Array:
            parts = zip(np.split(cells, ends[1:-1], axis=1), sizes, strict=True)
            return np.concatenate([part.reshape(*groups, size, *cells.shape[2:]) for part, size in parts], axis=3)

        grid = len(batch), ends[-1]
        read = tuple(grids.read_moments(found, each, grid, centre) for each in (observed.raw, observed.capped))
        raw, capped = map_arrays(by_slice, read)
        nonzero, touched = (by_slice(grids.scatter(found, name, grid)) for name in moments.FLAGS)
        pending = np.broadcast_to(self.pending([each.horizon for each in batch]), touched.shape)
        names, shown = [each.name for each in batch], shown_caps(shape, limits)
        return ClusterSummary(names, raw, capped, nonzero, touched, pending, shown, observed.capped.covariates)

    def _stage(
        self, rows: str, batch: Sequence[Series], limits: Sequence[Sequence[float]], firsts: Sequence[int]
    ) -> moments.Observations:
        shape, enrolment, known = batch[0].shape, self.enrolment, self._known(batch[0].shape)
        settings = [(each.label, *own) for each, own in zip(batch, limits, strict=True)]
        waits = defaultdict(list)
        for place, each in enumerate(batch):
            waits[each.horizon].append(place)
        parts = []
        for (layout, dimension), first in zip(slicings(enrolment.layouts), firsts, strict=False):
            of_units = moments.observations(rows, shape, settings, layout.column, known)
            summed = clusters.totals(of_units, layout, dimension)
            if shape.everyone:
                eligible = {tuple(own): enrolment.eligible(self._cutoff, wait) for wait, own in waits.items()}
                summed = clusters.with_silent(summed, layout, dimension, known, eligible)
            # The treatment may change how many rows a table's cluster has, so there they must not weigh a covariate.
            parts.append(clusters.as_ratios(summed, of_units, first, weighted=self._cutoff is not None))
        self._engine.stage(clusters.TOTALS, sql.union_all(parts))
        return clusters.staged(of_units.capped.covariates)
