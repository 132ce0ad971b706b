"""Matched pairs of regions: every comparison is made again, within the pairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twyman.analysis.designs.lots import Lots
from twyman.analysis.designs.permuted import as_test
from twyman.analysis.measured import Measured
from twyman.analysis.probes.lab import Lab
from twyman.analysis.schedule import Schedule
from twyman.analysis.study import Study
from twyman.query import lots, regrouping, sql
from twyman.query.formula import QuantileOf
from twyman.query.units import DAY, WHOLE
from twyman.sections.classical import Test
from twyman.sections.replay import Pair, Pairing, Region
from twyman.spec.designs.groups import Pairs
from twyman.stats import matched, permutation
from twyman.stats.contrast import Contrast
from twyman.stats.moments import Array, divide
from twyman.stats.trees import map_arrays

_METHOD = "Each estimate and its error come from the differences within the pairs whose regions both have a value."
_ONE_LOOK = (
    "The same regions are measured every day, so days are not fresh evidence. Only the harm alarm looks before the end."
)
_NUMBERS_A_PAIR = 20  # that the statistic holds at once


def adapted(study: Study, design: Pairs) -> Study:
    lab = study.lab
    assert lab is not None
    return replace(
        study,
        measure=partial(paired, lab, design, study.measure, None),
        schedule=study.schedule and _last_look(lab, design, study.schedule, study.questions.planned_days),
        notes=(_METHOD, *[_ONE_LOOK] * bool(study.schedule), *study.notes),
    )


def _last_look(lab: Lab, design: Pairs, schedule: Schedule, planned_days: float | None) -> Schedule:
    assert lab.scanned and planned_days
    start, last = lab.scanned.clock.start, min(planned_days, schedule.day if schedule.has_ended else planned_days)
    looks = [
        replace(each, measure=partial(paired, lab, design, each.measure, start + round(each.day * DAY)))
        for each in schedule.looks
        if each.day == last
    ]
    return replace(schedule, looks=looks)


def _lots(lab: Lab, design: Pairs, segments: Sequence[str] = (), cutoff: int | None = None) -> Lots:
    """They run over [slice, arm, pair]."""
    pair, join = lots.by_pair(design.pairs)
    values = [(sql.lit(0), ["total"]), *(regrouping.value_of(lab.enrolment, name) for name in segments)]
    pairs, arm = len(design.pairs), sql.col(WHOLE.column) % 2
    ways = [((value * 2 + arm) * pairs + pair, len(labels) * 2 * pairs) for value, labels in values]
    return Lots(lab, ways, join, cutoff=cutoff)


def _by_pair(tallies: Array, design: Pairs) -> Array:
    return tallies.reshape(-1, 2, len(design.pairs), 2)


def paired(lab: Lab, design: Pairs, measure: Callable[[], Iterable[Measured]], look: int | None) -> Iterator[Measured]:
    """What `measure` gives, compared within the pairs. `look` is the cut-off of an earlier one."""
    parts = list(measure())
    segments = [each.name for layout in lab.enrolment.layouts for each in layout.dimensions if look is None]
    by_region = _lots(lab, design, segments, look)
    tallies = by_region.tallies(name for part in parts for name in part.names)

    def compared(part: Measured, place: int) -> tuple[Contrast, Contrast, Array, Array]:
        """Over [slice]: the raw and adjusted contrasts, the error without covariates, and the number of pairs."""
        if isinstance(metric := lab.compiled[part.names[place]], QuantileOf):
            raw, robust = map_arrays(lambda each: each[place, 0], (part.comparison.raw, part.comparison.adjusted))
            now = _by_pair(by_region.above(metric, np.column_stack([raw.control, raw.treatment]).ravel()), design)
            adjusted = matched.correlated(robust, now)
            return matched.correlated(raw, now), adjusted, adjusted.se, matched.complete(now).sum(-1)
        own = tallies[part.names[place]]
        now, before = _by_pair(own.capped, design), None if own.before is None else _by_pair(own.before, design)
        raw = matched.contrast(_by_pair(own.raw, design))
        return raw, matched.contrast(now, before), matched.contrast(now).se, matched.complete(now).sum(-1)

    for part in parts:
        found = (compared(part, place) for place in range(len(part.names)))
        raw, adjusted, unadjusted, pairs = map_arrays(lambda *arrays: np.stack(arrays)[:, None], *found)
        comparison = replace(
            part.comparison,
            units=(pairs, pairs),
            raw=raw,
            adjusted=adjusted,
            variance_reduction=1 - divide(adjusted.se, unadjusted, 1) ** 2,
            skewness=np.zeros(pairs.shape),  # a fair coin makes each difference symmetric
        )
        yield replace(part, comparison=comparison)


def tossed(study: Study, design: Pairs, names: Sequence[str], cutoff: int | None) -> Iterator[Test]:
    """Each pair's coin is tossed again."""
    lab, [variant] = study.lab, study.frame.treatments
    assert lab is not None
    by_region = _lots(lab, design, cutoff=cutoff)
    tallies = by_region.tallies(names)
    for name in names:
        if isinstance(metric := lab.compiled[name], QuantileOf):
            now, before = by_region.above(metric), None
        else:
            now, before = tallies[name].capped, tallies[name].before
        [now] = _by_pair(now, design)
        kept, found = matched.complete(now), None
        if pairs := int(kept.sum()):
            statistic = matched.flipped(now[:, kept], None if before is None else _by_pair(before, design)[0][:, kept])
            coins = permutation.Coins(np.full(pairs, 0.5))
            found = permutation.replay(statistic, kept[kept], coins, study.questions.permutations, _NUMBERS_A_PAIR)
        yield as_test(Test(name, "randomisation", variant), found, pairs, "pair")


def section(lab: Lab, design: Pairs, metric: str | None) -> Pairing:
    own = _lots(lab, design).tallies([metric])[metric] if metric else None

    def region(name: str, lot: int) -> Region:
        periods = (own.raw, own.before) if own else (None, None)
        return Region(name, *(None if x is None or not x[lot, 1] else float(x[lot, 0] / x[lot, 1]) for x in periods))

    count = len(design.pairs)
    pairs = (Pair(region(first, n), region(second, count + n)) for n, (first, second) in enumerate(design.pairs))
    return Pairing(design.by, metric, tuple(pairs))
