"""Metrics totalled by lot. Arrays run over [lot, (total, size)], where a ratio's size is its denominator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlglot import exp

from twyman.analysis.designs.earlier import blocks_at
from twyman.analysis.job import silent
from twyman.analysis.probes.lab import Lab
from twyman.analysis.probes.regrouping import numbered
from twyman.analysis.summaries import Summariser
from twyman.checks.effects import UnitMoments
from twyman.query import lots, quantiles, sql
from twyman.query.cells import Layout
from twyman.query.formula import Formula, QuantileOf
from twyman.query.units import UNITS
from twyman.stats.moments import Array, Moments


@dataclass(frozen=True)
class Tallies:
    raw: Array
    capped: Array
    before: Array | None  # the same units' capped values before the start


class Lots:
    """One or more ways to number the units, whose lots follow one another. Any restaging of `units` ends its use."""

    def __init__(
        self, lab: Lab, ways: Sequence[tuple[sql.Expr, int]], *joins: exp.Join, cutoff: int | None = None
    ) -> None:
        """Each way is a unit's lot and how many there are. `cutoff` is that of an earlier look."""
        self._lab, self._engine, self._cutoff = lab, lab.job.engine, cutoff or lab.cutoff
        self._sizes = {f"lot{n}": size for n, (_, size) in enumerate(ways)}
        # One more lot takes the units that have none.
        numbers = {f"lot{n}": sql.coalesce(lot, size) for n, (lot, size) in enumerate(ways)}
        self._engine.stage(UNITS, lots.with_lots(lab.enrolment, numbers, *joins))
        self._enrolment = replace(
            lab.enrolment,
            arms=("everyone",),
            phase_starts=(),
            layouts=tuple(Layout(name, (numbered(name, size + 1),)) for name, size in self._sizes.items()),
            covariates={},
            clustered=False,
            has_profiles=False,
        )

    def tallies(self, names: Iterable[str]) -> dict[str, Tallies]:
        """Of those metrics that are not quantiles."""
        formulas = {name: each for name in names if isinstance(each := self._lab.compiled[name], Formula)}
        summariser = Summariser(replace(self._lab.job, progress=silent), self._enrolment, self._cutoff)
        summaries = (
            summariser.summarise(blocks_at(self._lab, formulas, self._enrolment, self._cutoff)) if formulas else ()
        )
        return {name: self._read(own, formulas[name]) for each in summaries for name, own in each.by_metric().items()}

    def above(self, metric: QuantileOf, bounds: Array | None = None) -> Array:
        """The events above a bound, and all events. The lots are shared out evenly among the `bounds`.

        Without any, the bound is the quantile of all the lots together, which no new deal can change.
        """
        scanned, engine = self._lab.scanned, self._engine
        assert scanned is not None and self._cutoff is not None
        events = scanned.sources[metric.selection.source]
        values = quantiles.event_values(events, metric.selection, metric.value, self._enrolment, self._cutoff)
        engine.stage(quantiles.VALUES, values)
        if bounds is None:
            [(name, size)] = self._sizes.items()
            bounds = np.resize(engine.fetch(lots.pooled_quantile(name, size, metric.level))["amount"], 1)
        width, parts = sum(self._sizes.values()) // len(bounds), []
        for name, size in self._sizes.items():
            own, bounds = np.split(np.nan_to_num(bounds.astype(float)), [size // width])
            found = engine.fetch(lots.above(name, width, own.tolist()))
            parts.append(np.zeros((size, 2)))
            parts[-1][found["lot"].astype(int)] = np.column_stack([found["halves"] / 2, found["events"]])
        engine.drop(quantiles.VALUES)
        return np.concatenate(parts)

    def kinds(self, label: sql.Expr) -> Array:
        """By lot, a number for the label that its units share."""
        [(name, size)] = self._sizes.items()
        found, numbers = self._engine.fetch(lots.labels(name, size, label)), np.zeros(size, int)
        numbers[found["lot"].astype(int)] = np.unique(found["label"], return_inverse=True)[1]
        return numbers

    def _read(self, own: UnitMoments, formula: Formula) -> Tallies:
        # The slices are the total, and then each way's lots with its spare one.
        is_lot = np.concatenate([[False], *(np.arange(size + 1) < size for size in self._sizes.values())])
        count, outcomes = own.raw.count[0, 0, 0, is_lot], own.raw.outcomes

        def sums(moments: Moments) -> Array:
            return np.asarray(moments.mean[0, 0, 0, is_lot] * count[:, None])

        def sized(values: Array) -> Array:
            return values[:, :2] if outcomes == 2 else np.column_stack([values[:, 0], count])

        capped, before = sums(own.capped), None
        if "x0" in own.covariates:
            before = sized(capped[:, outcomes:])
            if not formula.everyone:  # the next covariate flags the units that had no value
                before[:, 1] = np.rint(count - capped[:, outcomes + 1])
        return Tallies(sized(sums(own.raw)), sized(capped), before)
