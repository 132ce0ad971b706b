"""Faults of logging that make a metric move a lot, and that leave a trace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.scorecard import Chart, Line, MetricInfo, Result
from twyman.stats.balance import Sample, gap
from twyman.stats.moments import Array, divide
from twyman.wording import percent, rate

ECHO_SECONDS = 5
FACTORS = (10, 60, 100, 1000, 1024)  # between units of money, time and size
ABSENT = 0.05  # of the other arm's share of units

_SURE_Z = 3.5
_LEAST_CAPPED_FACTOR = 1.6  # a few large units can double a raw mean, but not a capped one


@dataclass(frozen=True)
class Echoes:
    """One selection's events that repeat the one before. Each array runs over arms."""

    events: Array
    repeats: Array
    units: Array  # that have events
    repeating: Array  # units that have repeats


@dataclass(frozen=True)
class Repeats(Request[Sequence[Echoes]]):
    """For each count or sum in a metric: events with the unit and the value of another, moments before."""

    metric: str
    seconds: int = ECHO_SECONDS


@dataclass(frozen=True)
class Cause:
    told: str
    remedy: str
    chart: Chart | None = None


class Search:
    """For one metric that moved in one treatment."""

    def __init__(self, evidence: Evidence, effects: Effects, metric: MetricInfo, row: Result) -> None:
        self._evidence, self._metric = evidence, metric
        self._moments: UnitMoments | None = effects.moments.get(metric.name)
        column = effects.treatments.index(row.variant)
        # The cap is shared by the arms, so only the raw figures keep a factor between them.
        sizes = abs(row.raw.control or 0), abs(row.raw.treatment or 0)
        self._pair = [0, column + 1] if sizes[0] <= sizes[1] else [column + 1, 0]  # the lower arm first
        self._low, self._high = (evidence.census.arms[arm] for arm in self._pair)
        self._factor = max(sizes) / min(sizes) if min(sizes) else math.inf
        raw, at = effects.comparison.raw, (effects.places[metric.name], column, 0)
        of_means = np.array([raw.control_variance[at], raw.treatment_variance[at]])
        self._variances = (of_means * [row.units.control, row.units.treatment])[np.minimum(self._pair, 1)]
        means = effects.comparison.adjusted
        capped = sorted(
            abs(float(arm[effects.places[metric.name], column, 0])) for arm in (means.control, means.treatment)
        )
        self._is_widespread = capped[1] >= _LEAST_CAPPED_FACTOR * capped[0]
        self._log_se = float(raw.lift_se[at]) * sizes[0] / sizes[1] if all(sizes) else math.inf

    def cause(self) -> Cause | None:
        return self._absent() or self._repeated() or self._rescaled() or self._doubled()

    def _by_arm(self, counts: Array) -> Array:
        own: Array = counts[0, :, :, 0].sum(0)[self._pair]
        return own

    def _shares(self) -> Array | None:
        """Of units that have any."""
        moments = self._moments
        return divide(self._by_arm(moments.nonzero), self._by_arm(moments.raw.count)) if moments else None

    def _same_units(self) -> bool:
        """The share of units with any is clearly short of following the metric."""
        if self._moments is None:
            return True
        counts = self._moments.raw.count[0, :, :, 0][:, self._pair]
        share = divide(self._moments.nonzero[0, :, :, 0][:, self._pair], counts)
        found = gap(Sample(counts, share, counts * share * (1 - share)))
        low, high, se = (float(each[0]) for each in (found.control, found.treatment, found.se))
        return abs(high - low) <= max(3 * se, 0.1 * low) and high + 2 * se < low * math.sqrt(self._factor)

    def _absent(self) -> Cause | None:
        shares = self._shares()
        # What the control cannot have at all is usual: the use of a new feature.
        if shares is None or shares[0] > ABSENT * shares[1] or (self._pair[0] == 0 and shares[0] == 0):
            return None
        return Cause(
            f"It is all but absent in {self._low}: {rate(shares[0])} of units have any, against {rate(shares[1])} in "
            f"{self._high}. Its events may be logged in one arm only, or under another name.",
            f"Check that {self._low} can send these events, and that the metric's filter matches them.",
            self._chart("Units with any", shares),
        )

    def _repeated(self) -> Cause | None:
        for echoes in self._evidence.ask(Repeats(self._metric.name)) or ():
            events, repeats, units, repeating = (
                each[self._pair] for each in (echoes.events, echoes.repeats, echoes.units, echoes.repeating)
            )
            shares, odds, having = divide(repeats, events), divide(repeats, events - repeats), divide(repeating, units)
            z = gap(Sample(units[None], having[None], (units * having * (1 - having))[None])).z[0]
            worse = int(shares.argmax())
            # More events alone make more of them fall together, above all where times are coarse.
            is_surplus = odds[worse] > 1.5 * self._factor * odds[1 - worse] and abs(z) >= _SURE_Z
            if is_surplus and ((1 + odds[worse]) / (1 + odds[1 - worse])) ** 2 >= self._factor:
                arm, other = (self._high, self._low) if worse else (self._low, self._high)
                return Cause(
                    f"Its events seem to be logged twice in {arm}: {percent(shares[worse])} of them repeat the same "
                    f"unit's last one within {ECHO_SECONDS} seconds, against {percent(shares[1 - worse])} in {other}.",
                    f"Find what sends the event twice in {arm}. If the copies share an id, name that column as the "
                    "source's `id` and analyse again.",
                    self._chart("Events that repeat another", shares),
                )
        return None

    def _rescaled(self) -> Cause | None:
        nearest = min(FACTORS, key=lambda each: abs(math.log(min(self._factor, 1e9) / each)))
        if self._metric.is_rate or not self._is_near(nearest, 0.25, 0.4) or not self._same_units():
            return None
        return Cause(
            f"It is about {nearest:,} times as large in {self._high} as in {self._low}, which is what a change of "
            "unit does, such as cents for dollars or milliseconds for seconds.",
            "Check that both arms log the value in the same unit.",
        )

    def _doubled(self) -> Cause | None:
        shares, (low, high) = self._shares(), self._variances
        if self._metric.is_rate or self._metric.kind == "quantile":
            return None
        if not self._is_near(2, 0.05, 0.2) or not self._same_units():
            return None
        # Where nearly every unit has some, that share cannot move, and a summary does not give it.
        # Counting twice doubles the spread too.
        if (shares is None or np.min(shares) > 0.9) and not 3 * low < high < 5.5 * low:
            return None
        sign = "and so is its spread"
        if shares is not None:
            sign = f"while the share of units with any did not move ({rate(shares[1])} and {rate(shares[0])})"
        return Cause(
            f"It is about twice as large in {self._high} as in {self._low}, {sign}. That is what counting everything "
            "twice does.",
            f"Look for events that {self._high} sends twice, or rows that a join repeats.",
        )

    def _is_near(self, factor: float, least: float, most: float) -> bool:
        """Within the error, kept between these distances on the log scale."""
        distance = abs(math.log(self._factor / factor))
        return self._is_widespread and distance <= min(max(2.5 * self._log_se, least), most)

    def _chart(self, title: str, shares: Array) -> Chart:
        return Chart(
            title, "bars", "share", (self._low, self._high), (Line(self._metric.name, tuple(shares.tolist())),)
        )
