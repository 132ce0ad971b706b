"""A bandit's study: each phase is a batch, whose weights may have been chosen from the batches before it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from twyman.analysis import census
from twyman.analysis.measured import Measured
from twyman.analysis.probes.lab import Lab
from twyman.analysis.study import Study
from twyman.analysis.timeline import moment
from twyman.checks.census import Census
from twyman.checks.effects import UnitMoments
from twyman.designs import thompson
from twyman.query import sql
from twyman.query.formula import MICROSECOND
from twyman.query.units import UNITS, Enrolment
from twyman.scorecard import Scorecard
from twyman.sections.bandit import Adaptation, Batch, Gain
from twyman.spec.designs.bandit import Bandit
from twyman.stats import batches
from twyman.stats.means import arm_means
from twyman.stats.moments import Array, Moments

_METHOD = (
    "The weights followed the results, so arms are compared only within batches, and the batches' z-scores are added "
    "up. Raw p-values do not allow for the adaptation: read the estimates."
)


@dataclass(frozen=True)
class _Settled(Enrolment):
    """Without the units that entered while the weights were changing."""

    handovers: tuple[tuple[int, int], ...] = ()

    def stayed(self) -> list[sql.Expr]:
        entry = sql.col("earliest", UNITS)
        return [*super().stayed(), sql.all_of([(entry < first).or_(entry >= last) for first, last in self.handovers])]


def adapted(study: Study) -> Study:
    lab, design = study.lab, getattr(study.questions, "design", None)
    assert lab and lab.scanned and isinstance(design, Bandit)
    if schedule := study.schedule:
        looks = [replace(each, measure=partial(_stabilised, each.measure)) for each in schedule.looks]
        schedule = replace(schedule, looks=looks)
    starts = lab.scanned.clock.start, *lab.enrolment.phase_starts
    return replace(
        study,
        evidence=replace(study.evidence, census=_with_settled(study.evidence.census, lab, design, starts)),
        measure=partial(_stabilised, study.measure),
        schedule=schedule,
        notes=(_METHOD, *study.notes),
        extensions=(*study.extensions, partial(_with_section, study, starts)),
    )


def _stabilised(measure: Callable[[], Iterable[Measured]]) -> Iterator[Measured]:
    """A quantile has no moments, and stays stratified by batch."""
    for part in measure():
        if part.moments:
            capped = Moments.concatenate([part.moments[name].capped for name in part.names], 0)
            yield replace(part, comparison=batches.stabilised(part.comparison, capped))
        else:
            yield part


def _with_settled(whole: Census, lab: Lab, design: Bandit, starts: tuple[int, ...]) -> Census:
    if len(starts) == 1:
        return whole
    first, last = (each // MICROSECOND for each in design.unsettled)
    enrolment = _Settled(**vars(lab.enrolment), handovers=tuple((each + first, each + last) for each in starts[1:]))
    return replace(whole, settled=census.count(lab.job.engine, enrolment, whole, starts[0]))


def _with_section(study: Study, starts: tuple[int, ...], card: Scorecard, measured: Measured) -> Scorecard:
    name, counted = study.questions.oec[0], study.evidence.census
    reward, place = measured.moments[name], list(measured.names).index(name)
    shares = counted.weights / counted.weights.sum(1, keepdims=True)
    begun = [
        Batch(
            moment(start),
            dict(zip(counted.arms, shares[n].tolist(), strict=True)),
            dict(zip(counted.arms, map(int, counted.counts[n]), strict=True)),
            int(measured.pending[place, n, :, 0].sum()),
        )
        for n, start in enumerate(starts)
        if n == 0 or (card.period and moment(start) < card.period.cutoff)
    ]
    live = np.flatnonzero(shares[len(begun) - 1]).tolist()
    sign = study.metrics[place].sign
    [found] = thompson.chances(reward.capped.take(live, 2), reward.nonzero[:, :, live], sign).tolist()
    chances = {counted.arms[arm]: each for arm, each in zip(live, found, strict=True) if np.isfinite(each)}
    best = max(chances, key=chances.__getitem__, default=None)
    gain = _gain(reward, shares, card.method.confidence) if chances else None
    return replace(card, bandit=Adaptation(name, tuple(begun), chances, best, gain))


def _gain(reward: UnitMoments, shares: Array, confidence: float) -> Gain | None:
    means = arm_means(reward.capped.take([0], 3))
    even, gain, se = (float(each.item()) for each in batches.gain_over_even(means, shares))
    if not se > 1e-9 * abs(even):  # no batch with rewards was uneven
        return None
    reach = se * float(ndtri((1 + confidence) / 2))
    return Gain(gain, (gain - reach, gain + reach), gain / even if even > 0 else None)
