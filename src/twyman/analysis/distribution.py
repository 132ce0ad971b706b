"""A histogram of one metric's values in each arm, with its cap marked."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from twyman.analysis import capping
from twyman.engines import Engine
from twyman.query import histogram, quantiles, units
from twyman.query.histogram import ABOVE, AMOUNT, AMOUNTS, BELOW, WITHIN, ZERO
from twyman.query.series import NOW
from twyman.query.sql import col, count, select
from twyman.query.totals import Totals
from twyman.query.units import WHOLE, Enrolment
from twyman.scorecard import Chart, Line
from twyman.stats.moments import Array

MOST_BINS = 10


@dataclass(frozen=True)
class Distribution:
    title: str
    arms: tuple[str, ...]
    counts: dict[str, Array]  # by bin, and then by arm
    capped: tuple[str, ...]  # the bins beyond the cap

    def chart(self, treatment: str) -> Chart:
        """Shares, since the arms may differ in size."""
        lines = []
        for arm in (self.arms[0], treatment):
            own = [float(each[self.arms.index(arm)]) for each in self.counts.values()]
            lines.append(Line(arm, tuple(each / sum(own) if sum(own) else None for each in own)))
        return Chart(self.title, "bars", "share", tuple(self.counts), tuple(lines), marked=self.capped)


def of_units(engine: Engine, totals: Totals, enrolment: Enrolment, cutoff: int, cap: float | None) -> Distribution:
    """`totals` holds one metric. A ratio of sums has no value for a unit, so its numerator is shown."""
    blocks = totals.blocks(cutoff)
    for block in blocks:
        engine.stage(block.name, block.query)
    [(rows, series)] = [(block.name, each) for block in blocks for each in block.series]
    engine.stage(AMOUNTS, histogram.amounts(rows, series.shape.raw(NOW)[0], series.label))
    everyone = None
    if series.shape.everyone:
        eligible = enrolment.eligible(cutoff, series.horizon)
        found = engine.fetch(select({"n": count()}, units.UNITS, where=eligible, by={"cell": col(WHOLE.column)}))
        arms = len(enrolment.arms)
        everyone = np.bincount(found["cell"].astype(int) % arms, found["n"].astype(float), arms)
    title = "Units by their numerator" if series.shape.is_ratio_of_sums else "Units by their value"
    return _binned(engine, title, enrolment.arms, cap, everyone)


def of_events(engine: Engine, values: exp.Query, enrolment: Enrolment) -> Distribution:
    engine.stage(quantiles.VALUES, values, reads="once")
    engine.stage(AMOUNTS, histogram.amounts(quantiles.VALUES, col("amount")))
    return _binned(engine, "Events by their value", enrolment.arms, None, None)


def _binned(
    engine: Engine, title: str, arms: tuple[str, ...], cap: float | None, everyone: Array | None
) -> Distribution:
    """Without a cap, the largest hundredth still gets one bin, or it would squeeze the rest into the first."""
    reach = cap or capping.of_quantities(engine, AMOUNTS, AMOUNT)[0]
    extent = engine.fetch(histogram.extent())
    low, high = (min(max(sum(extent[end].tolist()), -reach), reach) for end in ("low", "high"))
    is_whole = not extent["fractions"].any()
    step = _step(high - low or abs(high) or 1, is_whole)

    counts: dict[tuple[int, int], Array] = defaultdict(lambda: np.zeros(len(arms)))
    found = engine.fetch(histogram.counts(step, reach))
    for cell, side, number, n in zip(*(found[name].tolist() for name in ("cell", "side", "bin", "n")), strict=True):
        counts[side, int(number)][cell % len(arms)] += n
    if everyone is not None:  # a unit without events has no row
        counts[ZERO, 0] += everyone - sum(counts.values())
    filled = [number for side, number in counts if side == WITHIN]
    numbers = range(min(filled, default=1), max(filled, default=0) + 1)
    within = {number: _label(number, step, reach, is_whole) for number in numbers}
    below, above = f"Under {_text(-reach)}", f"Over {_text(reach)}"
    labels = [
        ((BELOW, 0), below),
        *(((WITHIN, number), text) for number, text in within.items() if number <= 0 and text),
        ((ZERO, 0), "0"),
        *(((WITHIN, number), text) for number, text in within.items() if number > 0 and text),
        ((ABOVE, 0), above),
    ]
    shown = {text: counts[at] for at, text in labels if at[0] == WITHIN or counts[at].any()}
    return Distribution(title, arms, shown, tuple(each for each in (below, above) if cap and each in shown))


def _step(span: float, is_whole: bool) -> float:
    power = 10.0 ** math.floor(math.log10(span / MOST_BINS))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each * MOST_BINS >= span)
    return max(step, 1.0) if is_whole else step


def _label(number: int, step: float, reach: float, is_whole: bool) -> str:
    """Empty for a bin that only zero could be in."""
    low, high = max((number - 1) * step + is_whole, -reach), min(number * step, reach)
    if is_whole:
        low, high = math.ceil(low), math.floor(high) - (number == 0)
    return "" if low > high else _text(high) if low == high else f"{_text(low)} to {_text(high)}"


def _text(value: float) -> str:
    return f"{round(value, 2):,.12g}" if abs(value) >= 100 else f"{value:.6g}"
