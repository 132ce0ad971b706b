"""Pools an experiment's units into hash buckets, summarises those once, and judges every split of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from twyman.analysis.aa import diagnosis
from twyman.analysis.aa.outcome import Calibration
from twyman.analysis.aa.quantiles import of_quantile
from twyman.analysis.aa.trials import Trial, of_means
from twyman.analysis.aa.visitors import Visitors
from twyman.analysis.cluster_summaries import summariser_for
from twyman.analysis.designs.clusters import cluster_noun
from twyman.analysis.job import Job
from twyman.analysis.log_cohort import enrol
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.logs import Logs
from twyman.analysis.quantiles import binned
from twyman.analysis.table import Table
from twyman.analysis.timeline import instant, moment
from twyman.checks.census import Census
from twyman.errors import InputError
from twyman.query import buckets, quantiles
from twyman.query.formula import QuantileOf
from twyman.query.series import Block
from twyman.query.units import UNITS, Enrolment
from twyman.scorecard import MetricInfo, Period
from twyman.spec.designs.groups import Pairs
from twyman.spec.load import Spec
from twyman.stats.clusters import FEWEST_FOR_A_SHAPE
from twyman.stats.resplit import Splits

MOST_BUCKETS = 10_000  # a 1% arm then has a hundred, and the buckets' own luck moves a 5% rate by about 0.2 points

_NO_EXPOSURES = "There are no exposures, so each unit enters at its first event from the start on."
_SEQUENTIAL = "The plan is sequential. This checks the statistic that each look uses, once, at the cut-off."
_UNMATCHED = (
    "The regions were split without regard to their pairs, so this does not check the paired test that the experiment "
    "uses. Its report has a randomisation test that tosses each pair's coin again."
)


@dataclass(frozen=True)
class _Pool:
    """The units of every arm together. A real effect is then only spread among them, and no split can find it."""

    census: Census
    enrolment: Enrolment
    splits: Splits


@dataclass(frozen=True)
class Harness:
    job: Job
    runs: int
    seed: int

    def logs(self, spec: Spec, key: str | None, as_of: datetime | None, frames: Mapping[str, object]) -> Calibration:
        unexposed = bool(spec.project.sources) and not spec.project.exposures.is_located and "exposures" not in frames
        logs = (Visitors if unexposed else Logs)(self.job, spec, key, frames)
        if not logs.metrics:
            raise spec.error(("metrics",), "there is no metric to check. Declare one.")
        plan = logs.plan = logs.plan.model_copy(update={"segments": ()})
        ends = (as_of, plan.end, datetime.now(UTC))
        cohort = enrol(logs, min(instant(each, spec.project.timezone) for each in ends if each))
        pool, clock = self._pool(cohort.enrolment, cohort.census), cohort.clock
        trials = self._of_logs(logs, LogMetrics(logs, pool.enrolment, clock), clock.cutoff, pool.splits)
        notes = [_NO_EXPOSURES] * unexposed + [_SEQUENTIAL] * plan.is_sequential
        notes += [_UNMATCHED] * isinstance(plan.design, Pairs)
        period = Period(moment(clock.start), moment(clock.cutoff))
        found = self._judged(logs.key, logs.metrics, trials, pool, plan.alpha, notes, period)
        return replace(found, noun=cluster_noun(plan)) if cohort.enrolment.clustered else found

    def table(self, table: Table) -> Calibration:
        study = table.study()
        pool = self._pool(table.enrolment, study.evidence.census)
        trials = self._of_blocks(table.blocks(pool.enrolment), pool.enrolment, None, pool.splits)
        notes = [*study.choices, *study.notes]
        return self._judged(study.name, study.metrics, trials, pool, study.questions.alpha, notes, None)

    def _pool(self, enrolment: Enrolment, census: Census) -> _Pool:
        if not census.counts.any():
            raise InputError("No unit is in exactly one of the planned variants. Run `twyman analyze` to see why.")
        self.job.progress("Drawing the splits")
        size = min(int(census.counts.sum(1).max()), MOST_BUCKETS // enrolment.phases)
        self.job.engine.stage(UNITS, buckets.bucketed(enrolment, size, self.seed))
        splits = Splits(census.weights, size, self.runs, np.random.default_rng([self.seed, 0]))
        return _Pool(census, buckets.pooled(enrolment, size), splits)

    def _of_blocks(
        self, blocks: Sequence[Block], enrolment: Enrolment, cutoff: int | None, splits: Splits
    ) -> Iterator[Trial]:
        for summary in summariser_for(self.job, enrolment, cutoff).summarise(blocks):
            yield from of_means(summary, splits)

    def _of_logs(self, logs: Logs, metrics: LogMetrics, cutoff: int, splits: Splits) -> Iterator[Trial]:
        engine, enrolment = self.job.engine, metrics.enrolment
        blocks = metrics.totals(list(logs.compiled), enrolment).blocks(cutoff)
        yield from self._of_blocks(blocks, enrolment, cutoff, splits)
        for name, metric in logs.compiled.items():
            if isinstance(metric, QuantileOf):
                self.job.progress(f"Ranking events for {name}")
                events = metrics.sources[metric.selection.source]
                values = quantiles.event_values(events, metric.selection, metric.value, enrolment, cutoff)
                engine.stage(quantiles.VALUES, values)
                with binned(engine, enrolment.layouts[0], None):
                    yield of_quantile(engine, enrolment, name, metric.level, splits)
                engine.drop(quantiles.VALUES)

    def _judged(
        self,
        name: str,
        metrics: Sequence[MetricInfo],
        trials: Iterable[Trial],
        pool: _Pool,
        alpha: float,
        notes: Sequence[str],
        period: Period | None,
    ) -> Calibration:
        census = pool.census
        is_coarse = pool.enrolment.clustered and bool(census.counts.sum() < FEWEST_FOR_A_SHAPE)
        by_name = {trial.name: replace(trial, is_coarse=is_coarse) for trial in trials}
        # A generator each, so that a metric's figures do not depend on which others are checked.
        checks = {
            each.name: diagnosis.check(
                by_name[each.name], each, alpha, len(metrics), np.random.default_rng([self.seed, 1])
            )
            for each in metrics
        }
        return Calibration(
            experiment=name,
            passed=all(each.status != "fail" for each in checks.values()),
            runs=self.runs,
            seed=self.seed,
            alpha=alpha,
            units=int(census.counts.sum()),
            buckets=int(np.minimum(census.counts.sum(1), pool.enrolment.layouts[0].combinations).sum()),
            weights=tuple(dict(zip(census.arms, (each / each.sum()).tolist(), strict=True)) for each in census.weights),
            period=period,
            notes=tuple(notes),
            metrics=checks,
            noun=census.noun,
        )
