"""Some metrics in total, at earlier cut-offs. Looks are measured several at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from twyman.analysis import quantiles
from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.job import Job, silent
from twyman.analysis.measured import Measured, gather
from twyman.query.events import Labelled
from twyman.query.formula import Formula, QuantileOf
from twyman.query.looks import prefix
from twyman.query.totals import Totals
from twyman.query.units import WHOLE, Enrolment

LOOKS_A_PASS = 7  # more would waste work when a test stops early, and widen the engine's hash table


class LookMetrics:
    def __init__(
        self,
        job: Job,
        compiled: Mapping[str, Formula | QuantileOf],
        sources: Mapping[str, Labelled],
        enrolment: Enrolment,
        profiled: Sequence[str],
    ) -> None:
        self._job, self._sources = replace(job, progress=silent), sources
        self._enrolment = replace(enrolment, layouts=(WHOLE,))
        self._formulas = {name: each for name, each in compiled.items() if isinstance(each, Formula)}
        self._levels = {name: each for name, each in compiled.items() if isinstance(each, QuantileOf)}
        self._totals = Totals(self._formulas, sources, self._enrolment, profiled)
        self._latest: dict[int, list[Measured]] = {}  # by cut-off

    def at(self, cutoffs: Sequence[int], place: int) -> list[Measured]:
        cutoff, first = cutoffs[place], place - place % LOOKS_A_PASS
        if cutoff not in self._latest:
            together = cutoffs[first : first + LOOKS_A_PASS]
            self._latest = dict(zip(together, self._together(together), strict=True))
        summariser = summariser_for(self._job, self._enrolment, cutoff)
        return [*self._latest[cutoff], *quantiles.measure(self._job, summariser, self._levels, self._sources, cutoff)]

    def _together(self, cutoffs: Sequence[int]) -> list[list[Measured]]:
        stages = self._totals.by_look(cutoffs)
        for name, query in stages.items():
            self._job.engine.stage(name, query)
        summarisers = [summariser_for(self._job, self._enrolment, each) for each in cutoffs]
        if self._enrolment.clustered or not self._formulas:  # clusters are summed for one cut-off at a time
            found = [list(each.measure(self._totals.blocks(cutoffs[n], n))) for n, each in enumerate(summarisers)]
        else:
            stacked = list(summarisers[-1].measure(self._totals.stacked(cutoffs)))
            found = [[self._of_look(stacked, look)] for look in range(len(cutoffs))]
        for name in stages:
            self._job.engine.drop(name)
        return found

    def _of_look(self, stacked: Sequence[Measured], look: int) -> Measured:
        own = gather(stacked, [prefix(look) + name for name in self._formulas])
        moments = {name: own.moments[prefix(look) + name] for name in self._formulas}
        return replace(own, names=list(self._formulas), moments=moments)
