"""False positives of matched pairs, switchbacks, permutation tests and omnibus tests, beside the naive analyses."""

from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np
from numpy.random import Generator
from scipy import stats

from calibration.clusters import compared
from calibration.tables import ERRORS_ALLOWED, Row, Table, Target, mean
from twyman.analysis.designs.permuted import tested
from twyman.designs import pairs
from twyman.simulate.designs.switchback import booking_rates
from twyman.stats import matched, omnibus, permutation
from twyman.stats.inference import compare_means, welch_p
from twyman.stats.means import Means
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays

ALPHA, DRAWS = 0.05, 399
TOSSES = 1024  # all those of ten pairs, as an analysis would take
TARGET = Target("at most 6%", most=0.06, errors=ERRORS_ALLOWED)  # few or unequal coins make any valid test cautious
KEPT = Target("within 5%", -0.05, 0.05, ERRORS_ALLOWED)
REQUESTS, LIFT, CARRYOVER = 400, 0.2, 0.3  # a block's
DAYS, RUNS_A_PAST = 28, 50

Sampler = Callable[[Generator, tuple[int, ...]], Array]


def run(rng: Generator, runs: int) -> Iterator[Table]:
    rows = [_pairs(rng, runs, count, spread) for count in (6, 10, 20) for spread in (0.3, 1.0)]
    header = ["Pairs", "False positives", "Randomisation test", "Naive, by region and day"]
    yield Table(f"Matched pairs: {runs:,} A/A tests of regions' sales over {DAYS} days", header, rows)

    rows = [_switchback(rng, runs, blocks, each) for blocks, each in ((14, 0.7), (84, 0), (84, 0.7), (84, 0.95))]
    header = ["Blocks", "False positives", "Randomisation test", "Naive, by request"]
    yield Table(f"Switchbacks: {runs:,} A/A tests with about {REQUESTS} requests a block", header, rows)

    title = f"Switchbacks: a lift of {LIFT:.0%} that lingers for {CARRYOVER:.0%} of the next block"
    yield Table(title, ["Washout", "Effect lost"], [_carryover(rng, runs, each) for each in (0, 0.15, CARRYOVER)])

    cases: dict[str, tuple[Sampler, tuple[int, int], float]] = {
        "Normal, 8 against 8": (lambda rng, shape: rng.normal(size=shape), (8, 8), 1),
        "Skewed, 10 against 200": (lambda rng, shape: rng.lognormal(0, 1.5, shape), (10, 200), 1),
        "Normal, 30 against 150, thrice the spread": (lambda rng, shape: rng.normal(size=shape), (30, 150), 3),
    }
    header = ["Values", "False positives", "Welch's t", "Naive, a plain difference shuffled"]
    yield Table(
        f"Permutation tests: {runs:,} A/A tests", header, [_shuffled(rng, runs, k, *v) for k, v in cases.items()]
    )

    header = ["Test", "False positives", "Naive, any pair of arms", "Naive, equal variances"]
    yield Table(f"Omnibus tests: {runs:,} A/A tests of five arms", header, [_welch(rng, runs), _chi_square(rng, runs)])


def _row(label: str, p: Array, *others: Array) -> Row:
    return Row(label, mean(p <= ALPHA), TARGET, [f"{np.mean(each <= ALPHA):.1%}" for each in others])


def _pairs(rng: Generator, runs: int, count: int, spread: float) -> Row:
    """Regions have their own sizes and drift apart. Matching is slow, so several runs share a past."""
    found = []

    def onward(level: Array) -> tuple[Array, Array]:
        drifted = level + rng.normal(0, 0.01, (2 * count, DAYS)).cumsum(1)
        return np.exp(drifted + rng.normal(0, 0.1, drifted.shape)), drifted[:, -1:]

    for number in range(runs):
        if number % RUNS_A_PAST == 0:
            past, level = onward(rng.normal(0, spread, (2 * count, 1)))
            twins = pairs.match(past)
        sales, arms = onward(level)[0], pairs.toss(twins, rng).T
        now, before = (np.stack([each.sum(1)[arms], np.ones(arms.shape)], -1) for each in (sales, past))
        coins = permutation.Coins(np.full(count, 0.5))
        tossed = permutation.replay(matched.flipped(now, before), np.ones(count, bool), coins, TOSSES)
        found.append((welch_p(matched.contrast(now, before)), tossed.p_value, _t_p(*sales[arms].reshape(2, -1))))
    return _row(f"{count}, {'unequal' if spread > 0.5 else 'alike'} in size", *np.array(found).T)


def _t_p(first: Array, second: Array) -> Array:
    return np.asarray(stats.ttest_ind(first, second, axis=-1, equal_var=False).pvalue)


def _by_arm(tallies: Array, treated: Array) -> list[list[Array]]:
    return [[own[~arms], own[arms]] for own, arms in zip(tallies.astype(float), treated, strict=True)]


def _coins(rng: Generator, runs: int, blocks: int) -> Array:
    """Without the rare draws that leave an arm under two blocks, for which there is no estimate."""
    treated = rng.random((runs, blocks)) < 0.5
    return np.asarray(treated[np.minimum(treated.sum(1), (~treated).sum(1)) > 1])


def _switchback(rng: Generator, runs: int, blocks: int, correlation: float) -> Row:
    treated = _coins(rng, runs, blocks)
    requests = rng.poisson(REQUESTS * rng.lognormal(0, 0.4, treated.shape))
    booked = rng.binomial(requests, booking_rates(rng, len(treated), treated.shape[1], correlation))
    tallies, fair = np.stack([booked, requests], -1).astype(float), np.full(blocks, 0.5)
    replays = (tested(*each, np.zeros(blocks), DRAWS, fair) for each in zip(tallies, treated, strict=True))
    totals = [np.array([own.sum(0) for own in each]) for each in _by_arm(tallies, treated)]
    naive = [omnibus.chi_square(*each.T[:, None]) for each in totals]
    return _row(
        f"{blocks}, autocorrelation {correlation:g}",
        2 * stats.norm.sf(np.abs(compared(_by_arm(tallies, treated)).z.ravel())),
        np.array([each.p_value for each in replays if each]),
        np.array([each[2] for each in naive if each]),
    )


def _carryover(rng: Generator, runs: int, washout: float) -> Row:
    treated = _coins(rng, runs, 84)
    rates, (requests, booked) = booking_rates(rng, len(treated), treated.shape[1], 0.7), np.zeros((2, *treated.shape))
    for share, felt in ((CARRYOVER - washout, np.roll(treated, 1, 1)), (1 - CARRYOVER, treated)):
        own = rng.poisson(REQUESTS * share, treated.shape)
        requests, booked = requests + own, booked + rng.binomial(own, rates * (1 + LIFT * felt))
    found = compared(_by_arm(np.stack([booked, requests], -1), treated)).adjusted
    lost = 1 - (found.difference / found.control).ravel() / LIFT
    return Row(f"{washout:.0%} of a block", mean(lost, ".1%"), KEPT if washout == CARRYOVER else None)


def _shuffled(rng: Generator, runs: int, label: str, sample: Sampler, sizes: tuple[int, int], spread: float) -> Row:
    treated, found = np.arange(sum(sizes)) < sizes[0], []
    values = sample(rng, (runs, sum(sizes))) * np.where(treated, spread, 1)
    shuffle = permutation.Shuffle(treated, [slice(None)])
    for own in values:
        ours = tested(np.column_stack([own, np.ones(len(own))]), treated, np.zeros(len(own)), DRAWS)
        assert ours is not None
        plain = permutation.replay((own - own.mean()).__rmatmul__, treated, shuffle, DRAWS)
        found.append((ours.p_value, plain.p_value))
    studentised, naive = np.array(found).T
    return _row(label, studentised, _t_p(values[:, treated], values[:, ~treated]), naive)


def _any_pair(arms: list[Array]) -> Array:
    return np.asarray(np.min([_t_p(first, second) for n, first in enumerate(arms) for second in arms[:n]], 0))


def _welch(rng: Generator, runs: int) -> Row:
    units = np.array([400, 200, 100, 50, 25])
    arms = [rng.normal(0, 1 + n / 2, (runs, count)) for n, count in enumerate(units)]
    figures = np.array(
        [[np.full(runs, each.shape[1]), each.mean(1), each.var(1, ddof=1) / each.shape[1]] for each in arms]
    )
    comparison = compare_means(Means.plain(*figures.transpose(1, 2, 0)[:, :, None, :, None]))
    by_run = (map_arrays(itemgetter(np.s_[n, :, 0]), (comparison.raw, comparison.units)) for n in range(runs))
    found = (omnibus.welch_f(*each, np.ones((1, len(units) - 1)), units[:1]) for each in by_run)
    p = np.array([each[2] for each in found if each])
    return _row("Welch's F, smaller arms more spread", p, _any_pair(arms), stats.f_oneway(*arms, axis=1).pvalue)


def _chi_square(rng: Generator, runs: int) -> Row:
    arms = [(rng.random((runs, 400)) < 0.1).astype(float) for _ in range(5)]
    found = (omnibus.chi_square(each[None], np.full((1, 5), 400.0)) for each in np.sum(arms, 2).T)
    p = np.array([each[2] for each in found if each])
    return _row("Chi-square, a 10% rate", p, _any_pair(arms), stats.f_oneway(*arms, axis=1).pvalue)
