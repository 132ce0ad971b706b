"""Permutation and randomisation tests of each treatment against the control."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from twyman.analysis.designs.lots import Lots
from twyman.analysis.study import Study
from twyman.query import blocks, lots
from twyman.query.formula import QuantileOf
from twyman.sections.classical import Kind, Null, Test
from twyman.stats import permutation
from twyman.stats.moments import Array, divide
from twyman.stats.permutation import Coins, Replayed, Shuffle

MOST_LOTS = 10_000  # in a phase. More units share hash buckets
FEWEST_LOTS = 100  # in the smaller arm, before its units share
NOTHING_TO_DEAL = "An arm has no value for this metric, or the arms never ran in the same phase."


def permuted(
    study: Study, names: Sequence[str], *, by_coins: bool = False, cutoff: int | None = None
) -> Iterator[Test]:
    """`by_coins` replays a switchback, whose blocks each had their own draw. `cutoff` is that of an earlier look."""
    lab, census = study.lab, study.evidence.census
    assert lab is not None
    kind: Kind = "randomisation" if by_coins else "permutation"
    for arm, variant in list(enumerate(census.arms))[1:]:
        lab.job.progress(f"Dealing {variant} and {census.arms[0]} again")
        counts, weights = census.counts[:, [0, arm]].astype(int), census.weights[:, [0, arm]]
        if not (deals := list(_deals(counts * (weights.min(1, keepdims=True) > 0), arm, len(census.arms)))):
            yield from (Test(name, kind, variant, unavailable=NOTHING_TO_DEAL) for name in names)
            continue
        cells = np.repeat([each.of_cell for each in deals], [each.lots for each in deals])
        phase, arms = np.divmod(cells, len(census.arms))
        lot, join = lots.dealt(lab.enrolment, deals)
        dealt = Lots(lab, [(lot, len(cells))], join, cutoff=cutoff)
        tallies = dealt.tallies(names)
        shares = len(cells) < counts[np.unique(phase)].sum()
        noun = "bucket" if shares else "block" if by_coins else census.noun
        chance = divide(weights[:, 1], weights.sum(1))[phase] if by_coins else None
        has_markets = by_coins and lab.enrolment.covariates and not shares
        markets = dealt.kinds(blocks.market()) if has_markets else None
        for name in names:
            own = dealt.above(each) if isinstance(each := lab.compiled[name], QuantileOf) else tallies[name].raw
            own = own if markets is None else _within(own, markets)
            found = tested(own, arms > 0, phase, study.questions.permutations, chance)
            yield as_test(Test(name, kind, variant), found, int(own.any(1).sum()), noun)


def _within(tallies: Array, markets: Array) -> Array:
    """Each block against its own market's level over all its blocks, which no new draw can change."""
    total, size = tallies.T
    level = divide(np.bincount(markets, total), np.bincount(markets, size))
    usual = divide(total.sum(), size.sum())
    return np.column_stack([total - (level[markets] - usual) * size, size])


def _deals(counts: Array, arm: int, arms: int) -> Iterator[lots.Deal]:
    """Both arms' lots are of one size, so that they can change places. A vast arm beside a tiny one is sampled."""
    first = 0
    for phase in np.flatnonzero(counts.all(1)).tolist():
        pair = counts[phase].tolist()
        size = max(1, min(math.ceil(sum(pair) / MOST_LOTS), min(pair) // FEWEST_LOTS))
        for own, count in zip((0, arm), pair, strict=True):
            number = min(round(count / size), MOST_LOTS)
            yield lots.Deal(phase * arms + own, first, number, number * size if number == MOST_LOTS else 2**31 - 1)
            first += number


def tested(tallies: Array, treated: Array, phase: Array, most: int, chance: Array | None = None) -> Replayed | None:
    """The lots are in the order of their phases. Those with nothing to measure stay where they are."""
    kept = tallies.any(1)
    sized = tallies[:, 1] != 0
    kept &= np.isin(phase, np.intersect1d(phase[sized & treated], phase[sized & ~treated]))
    if not kept.any():
        return None
    ends = np.cumsum(np.unique(phase[kept], return_counts=True)[1]).tolist()
    phases = [slice(*each) for each in itertools.pairwise([0, *ends])]
    draw = Shuffle(treated[kept], phases) if chance is None else Coins(chance[kept])
    return permutation.replay(permutation.studentised(tallies[kept], phases), treated[kept], draw, most)


def as_test(test: Test, found: Replayed | None, dealt: int, noun: str) -> Test:
    if found is None:
        return Test(test.metric, test.kind, test.variant, unavailable=NOTHING_TO_DEAL)
    histogram = tuple(permutation.CENTRES.tolist()), tuple(found.shares.tolist())
    statistic = found.statistic if abs(found.statistic) < permutation.BOUNDLESS else None
    null = Null(found.draws, found.is_exact, dealt, noun, *histogram)
    return Test(test.metric, test.kind, test.variant, statistic, found.p_value, null=null)
