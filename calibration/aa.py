"""False positives at one look, for each kind of metric, when the arms do not differ."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from calibration import population, shortcut
from calibration.metrics import METRICS
from calibration.tables import Row, Table, Target, mean
from calibration.trial import TREATMENT
from twyman.analysis.figures import Frame
from twyman.analysis.significance import one_look
from twyman.scorecard import Method, MetricInfo
from twyman.stats.inference import Comparison, Obstacle
from twyman.stats.moments import Array

USERS = 50_000
BUY_CHANCE = 0.017  # a visit's, so that about one user in twenty buys
SHARES = (0.5, 0.1)
SPLITS_A_POPULATION = 25  # at each share
TARGET = Target("4 to 6%", 0.04, 0.06)


def run(rng: Generator, tests: int, buy_chance: float = BUY_CHANCE) -> Iterator[Table]:
    populations = math.ceil(tests / SPLITS_A_POPULATION)
    chances = np.repeat(SHARES, SPLITS_A_POPULATION)[:, None]
    calls: dict[str, list[Array]] = defaultdict(list)
    for _ in range(populations):
        users = population.draw(rng, USERS, buy_chance)
        splits = rng.random((len(chances), USERS)) < chances
        for name in METRICS:
            calls[name].append(_calls(name, shortcut.comparison(users, name, splits)).reshape(len(SHARES), -1))

    for place, share in enumerate(SHARES):
        title = (
            f"A/A at {100 - 100 * share:.0f}/{100 * share:.0f}: "
            f"{populations * SPLITS_A_POPULATION:,} tests of {USERS:,} users, from {populations:,} populations"
        )
        rows = [_row(METRICS[name].label, np.hstack(found)[place]) for name, found in calls.items()]
        yield Table(title, ["Kind", "False positives", "False losses", "False wins", "Withheld"], rows)


def _calls(name: str, compared: Comparison) -> Array:
    """For each split: 1 for a win, -1 for a loss, 0 for neither, and NaN where there is no estimate."""
    splits, method = len(compared.skewness), Method()
    frame = Frame([MetricInfo(name, name, "oec", "increase")] * splits, [TREATMENT], [None])
    table = one_look(shortcut.measured(frame.names, compared), frame, method)
    # Each split is an experiment of its own, so its p-value is not corrected for the others.
    return np.where(table["obstacle"] == Obstacle.NONE, np.sign(table["z"]) * (table["p"] <= method.alpha), np.nan)


def _row(label: str, calls: Array) -> Row:
    # The rate is among the tests with an estimate, so that withholding cannot flatter it.
    given = calls[~np.isnan(calls)]
    shares = mean(given < 0), mean(given > 0), mean(np.isnan(calls))
    return Row(label, mean(given != 0), TARGET, [f"{each.value:.2%}" for each in shares])
